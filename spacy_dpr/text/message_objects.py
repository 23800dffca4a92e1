"""A caller's own message objects as plain data, and back again."""

import copy
from collections.abc import Mapping
from enum import Enum
from typing import Any

from ..errors import InputError

DEEPEST = 100
_SENDERS = ("role", "type", "speaker", "name")


class Editable(str):
    """A string of a caller's message, and what is to stand in its place."""

    edited: str | None = None


def _body_field(value: Any) -> str | None:
    """Return where an object, such as LangChain's or the OpenAI client's, keeps its text."""
    if isinstance(value, str | Mapping) or type(value) in (list, tuple):
        return None
    if not any(hasattr(value, name) for name in _SENDERS[:3]):
        return None
    return next((name for name in ("content", "text") if hasattr(value, name)), "")


def as_data(value: Any, string: type[str] = str, depth: int = 0) -> Any:
    """Return a copy made of dicts, lists and strings of a given type."""
    if depth > DEEPEST:
        raise InputError(f"the messages are nested more than {DEEPEST} deep")
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return string(value)
    if (body := _body_field(value)) is not None:
        value = {name: getattr(value, name, None) for name in (*_SENDERS, body) if name}
    if isinstance(value, Mapping):
        return {key: as_data(inner, string, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(inner, string, depth + 1) for inner in value]
    return value


def with_edits(value: Any, data: Any) -> Any:
    """Return a copy of `value` in its own shape, with the edits that were made in its `as_data`."""
    if isinstance(data, Editable):
        return value if data.edited is None else data.edited
    if isinstance(value, Mapping):
        return {key: with_edits(inner, data[key]) for key, inner in value.items()}
    if body := _body_field(value):
        content = with_edits(getattr(value, body), data[body])
        if isinstance(value, tuple):
            return value._replace(**{body: content})  # type: ignore[attr-defined]
        duplicate = copy.copy(value)
        if content != getattr(value, body):
            object.__setattr__(duplicate, body, content)  # it may be frozen
        return duplicate
    if isinstance(data, list):
        items = list(map(with_edits, value, data))
        return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items
    return value
