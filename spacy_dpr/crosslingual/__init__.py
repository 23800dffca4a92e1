"""Cross-lingual pronoun prediction (Luotolahti et al. 2016). See docs/crosslingual.md."""

from . import docs  # noqa: F401  (registers the extension)
from .sentences import Document, Sentence, make_input
from .taskfile import read_task, write_task

__all__ = ["Document", "Sentence", "make_input", "read_task", "write_task"]
