"""Reading the speaker and the text of a message."""

from collections.abc import Mapping
from typing import Any

from ..errors import InputError

TEXT_KEYS, SPEAKER_KEYS = ("text", "content"), ("speaker", "role")


def first_value(message: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    """A table gives every message every key, with nulls for those that it lacks."""
    return next((message[key] for key in keys if message.get(key) is not None), None)


def read_message(number: int, message: Any) -> tuple[str | None, str]:
    if not isinstance(message, Mapping):
        raise InputError(f"message {number}: expected a dict, got {type(message).__name__}")
    if not any(key in message for key in TEXT_KEYS):
        raise InputError(f'message {number}: expected a "text" or "content" key')
    text = first_value(message, TEXT_KEYS)
    if not isinstance(text, str | None):
        raise InputError(f"message {number}: expected its text as a str, got {type(text).__name__}")
    speaker = first_value(message, SPEAKER_KEYS)
    return None if speaker is None else str(speaker), text or ""
