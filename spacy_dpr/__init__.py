"""Restores the pronouns that Chinese leaves out: `nlp.add_pipe("dropped_pronouns")`."""

from . import component, translation_factory  # noqa: F401  (these register the factories)
from .annotations import DroppedPronoun
from .errors import InputError
from .formats.html import render
from .live import LiveChat, LiveMessage
from .restoration import Restoration
from .turns import make_doc

__all__ = [
    "DroppedPronoun",
    "InputError",
    "LiveChat",
    "LiveMessage",
    "Restoration",
    "make_doc",
    "render",
]
