"""The cross-lingual networks as Thinc models."""
