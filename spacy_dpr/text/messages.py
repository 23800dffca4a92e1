"""Reading the speaker and the text of a message."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError, error_context

TEXT_KEYS, SPEAKER_KEYS = ("text", "content"), ("speaker", "role")


def first_value(message: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """Return the first non-null value. Arrow rows hold every key."""
    return next((message[key] for key in keys if message.get(key) is not None), None)


def text_parts(message: Mapping[str, Any]) -> list[str]:
    """Return a message's text. Its content may be a list of parts, of which only some are text."""
    content = first_value(message, TEXT_KEYS)
    parts = [content]
    if isinstance(content, list):
        parts = [part.get("text") if isinstance(part, Mapping) else part for part in content]
    for part in parts:
        if not isinstance(part, str | None):
            raise InputError(f"expected its text as a str, got {type(part).__name__}")
    return [part for part in parts if part is not None]


def speaker_of(message: Mapping[str, Any]) -> str | None:
    speaker = first_value(message, SPEAKER_KEYS)
    return None if speaker is None else str(speaker)


def read_message(number: int, message: Any) -> tuple[str | None, str]:
    """Return a message's speaker and its text, with a newline between parts."""
    with error_context(f"message {number}"):
        if not isinstance(message, Mapping):
            raise InputError(f"expected a dict, got {type(message).__name__}")
        if not any(key in message for key in TEXT_KEYS):
            raise InputError('expected a "text" or "content" key')
        return speaker_of(message), "\n".join(text_parts(message))
