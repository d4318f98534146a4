"""`camer bench recall`: how much evidence comes back, at what cost, and what eviction loses."""
