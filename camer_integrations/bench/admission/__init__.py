"""`camer bench admission`: A-MAC's experiments, on the real engine."""
