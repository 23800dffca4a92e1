"""The cross-lingual torch networks."""
