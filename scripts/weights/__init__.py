"""Making and measuring the shipped weights."""
