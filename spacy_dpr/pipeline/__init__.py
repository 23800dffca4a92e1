"""The spaCy layer: Docs, gold, scores and the component."""
