"""Restores the pronouns that Chinese leaves out: `nlp.add_pipe("dropped_pronouns")`."""

from . import _compat, factories  # noqa: F401  (old module paths, and the spaCy factories)
from .errors import InputError
from .formats.html import render
from .inference.live import LiveChat, LiveMessage
from .inference.messages import restore_messages
from .pipeline.docs import make_doc
from .pipeline.extensions import DroppedPronoun
from .pipeline.stored_referents import PronounReferent
from .text.restoration import Restoration

__all__ = [
    "DroppedPronoun",
    "InputError",
    "LiveChat",
    "LiveMessage",
    "PronounReferent",
    "Restoration",
    "make_doc",
    "render",
    "restore_messages",
]
