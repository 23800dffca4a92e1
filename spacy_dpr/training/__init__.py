"""Making and reading training data, resuming a run, and tuning the defaults."""
