"""What lasts: weights, long-term migration, capacity and learned decay."""
