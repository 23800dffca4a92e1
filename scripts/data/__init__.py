"""Fetching and assembling corpora."""
