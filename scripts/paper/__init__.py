"""The experiments of docs/paper.md."""
