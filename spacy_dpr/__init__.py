"""Restores the pronouns that Chinese leaves out: `nlp.add_pipe("dropped_pronouns")`."""

from . import component  # noqa: F401  (registers the factory and the extensions)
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
