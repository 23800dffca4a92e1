"""The recipes of `pronoun_referents`."""
