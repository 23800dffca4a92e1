"""Statistics and plots of corpora and trained models."""
