"""A caller's messages as the utterances of one conversation."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import starmap
from typing import Any, NamedTuple

from ..errors import InputError, error_context
from .conversation import Utterance
from .message_lists import TOOL_FIELDS, Event, Found, Joined, MessageFinder, without_other_messages
from .message_objects import as_data
from .messages import Keys, Message, fields_of, join_runs
from .roles import why_passed_over

#: A message with one of these needs no text.
_BODYLESS = re.compile(
    f"{TOOL_FIELDS.pattern}|type|refusal|audio|photos?|images?|videos|sticker|attachments|files?|share"
)
_TEXT = ("text", "content")


SURROGATE = re.compile("[\ud800-\udfff]")


class Entry(NamedTuple):
    """A message as one utterance, and why it gets no pronoun, if so."""

    utterance: Utterance
    passed_over: str | None = None


def entry_of(message: Message, roles: Collection[str] | None = None) -> Entry:
    utterance = join_runs(message.parts, message.speaker)
    return Entry(utterance, why_passed_over(utterance.text, message.speaker, message.role, roles))


def _messages(events: Iterable[Event]) -> Iterator[Message]:
    for event in events:
        if isinstance(event, Found | Joined):
            yield from event.segments if isinstance(event, Joined) else [event.message]


def check_encodable(number: int, message: Message) -> Message:
    """Refuse half a surrogate pair, which spaCy cannot store."""
    strings = (message.speaker or "", *(run.text for part in message.parts for run in part))
    if any(map(SURROGATE.search, strings)):
        raise InputError(f"message {number}: holds half a surrogate pair")
    return message


def messages_in_item(number: int, item: Any) -> list[Message]:
    """Read an item of a message list, as plain data: itself, then any messages that it holds.

    An item with a plain "text" or "content" is exactly one message, whatever else it holds, since
    callers index their own list by `utterance`.
    """
    with error_context(f"message {number}"):
        if not isinstance(item, str | Mapping | list):
            raise InputError(f"expected a dict or a str, got {type(item).__name__}")
        plain = isinstance(item, Mapping) and any(isinstance(item.get(key), str) for key in _TEXT)
        if isinstance(item, Mapping) and plain:
            item = without_other_messages(item)
        messages = list(_messages(MessageFinder(Keys()).item(item)))
        if not messages and not (
            isinstance(item, Mapping) and any(map(_BODYLESS.fullmatch, fields_of(item)))
        ):
            raise InputError('expected a "text" or "content" key')
    kept = messages[:1] if plain else messages
    return [check_encodable(number, message) for message in kept] or [Message()]


def listed(messages: Any) -> Any:
    """Return a caller's messages as a list, or the record that holds them."""
    if isinstance(messages, str | bytes) or not isinstance(messages, Iterable):
        raise InputError(f"expected a list of messages, got {type(messages).__name__}")
    return messages if isinstance(messages, Mapping | tuple) else list(messages)


def messages_in(data: Any) -> list[Message]:
    """Read a list of messages, or a record that holds them, as plain data."""
    if isinstance(data, list):
        return [it for number, item in enumerate(data) for it in messages_in_item(number, item)]
    finder = MessageFinder(Keys())
    messages = list(_messages(finder.walk(data)))
    if not finder.found:
        raise InputError("expected a list of messages, got dict")
    return list(starmap(check_encodable, enumerate(messages)))


def read_messages(messages: Any, roles: Collection[str] | None = None) -> list[Entry]:
    """Read a caller's messages as one conversation."""
    return [entry_of(message, roles) for message in messages_in(as_data(listed(messages)))]
