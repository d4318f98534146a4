"""The examples that the reader learns from, and the code that fits it. None of it is installed."""
