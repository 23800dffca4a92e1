"""Building training data."""
