"""A caller's messages as the utterances of one conversation."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import InputError, error_context
from .conversation import Utterance
from .message_lists import TOOL_FIELDS, Event, Found, Joined, MessageFinder, without_other_messages
from .messages import Keys, fields_of, join_runs
from .roles import why_passed_over

#: A message with one of these needs no text.
_BODYLESS = re.compile(
    f"{TOOL_FIELDS.pattern}|type|refusal|audio|photos?|images?|videos|sticker|attachments|files?|share"
)
_TEXT = ("text", "content")


class Entry(NamedTuple):
    """A message as one utterance, and why it gets no pronoun, if so."""

    utterance: Utterance
    passed_over: str | None = None


def _entries(events: Iterable[Event], roles: Collection[str] | None) -> Iterator[Entry]:
    for event in events:
        if isinstance(event, Found | Joined):
            for message in event.segments if isinstance(event, Joined) else [event.message]:
                utterance = join_runs(message.parts, message.speaker)
                reason = why_passed_over(utterance.text, message.speaker, message.role, roles)
                yield Entry(utterance, reason)


def read_message(number: int, message: Any, roles: Collection[str] | None = None) -> list[Entry]:
    """Read an item of a message list: itself, then any messages that it holds.

    An item with a plain "text" or "content" is exactly one message, whatever else it holds, since
    callers index their own list by `utterance`.
    """
    with error_context(f"message {number}"):
        if not isinstance(message, str | Mapping | list | tuple):
            raise InputError(f"expected a dict or a str, got {type(message).__name__}")
        item = list(message) if isinstance(message, tuple) else message
        plain = isinstance(item, Mapping) and any(isinstance(item.get(key), str) for key in _TEXT)
        if isinstance(item, Mapping) and plain:
            item = without_other_messages(item)
        if entries := list(_entries(MessageFinder(Keys()).item(item), roles)):
            return entries[:1] if plain else entries
        if not isinstance(message, Mapping) or not any(
            map(_BODYLESS.fullmatch, fields_of(message))
        ):
            raise InputError('expected a "text" or "content" key')
        return [Entry(Utterance(""))]


def read_messages(messages: Any, roles: Collection[str] | None = None) -> list[Entry]:
    """Read a list of messages, or a record that holds them, as one conversation."""
    finder = MessageFinder(Keys())
    if isinstance(messages, Mapping):
        entries = list(_entries(finder.walk(messages), roles))
        if finder.found:
            return entries
    elif isinstance(messages, Iterable) and not isinstance(messages, str | bytes):
        numbered = enumerate(messages)
        return [entry for number, item in numbered for entry in read_message(number, item, roles)]
    raise InputError(f"expected a list of messages, got {type(messages).__name__}")
