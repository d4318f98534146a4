"""`camer bench retention`: CAMeR's experiments, on the real engine."""
