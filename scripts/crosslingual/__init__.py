"""The experiments of docs/crosslingual.md."""
