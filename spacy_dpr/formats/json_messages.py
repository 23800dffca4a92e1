"""JSON and JSON Lines message lists."""

import json
import re
from collections.abc import Iterator
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

from ..errors import InputError
from ..text.messages import TEXT_KEYS, first_value, speaker_of, text_parts
from .pieces import SEPARATION, Piece, ReadOptions, utterance_piece
from .textfile import LONGEST_LINE, TextFile

DEEPEST = 100
LARGEST_FILE = 200_000_000
_CONVERSATION_KEYS = ("conversation_id", "conversation", "dialogue_id", "session_id")
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.S)
_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.")


class _Located(str):
    """A string value that knows where its characters stand in the source."""

    start: int
    end: int


class InvalidJSON(ValueError):
    """Takes a cause, and its offset in the source if that is known."""


def _locating_scanstring(source: str, start: int, strict: bool) -> tuple[str, int]:
    value, end = scanstring(source, start, strict)
    located = _Located(value)
    located.start, located.end = start, end - 1
    return located, end


def check_depth(source: str) -> None:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(source):
        depth += (match[0] in ("[", "{")) - (match[0] in ("]", "}"))
        if depth > DEEPEST:
            raise InvalidJSON(f"the JSON is nested more than {DEEPEST} deep", match.start())


def _parse(source: str) -> Any:
    check_depth(source)
    # Numbers stay as they are written, so that none is too long to convert.
    decoder: Any = json.JSONDecoder(parse_int=str, parse_float=str)
    decoder.parse_string = _locating_scanstring
    decoder.scan_once = py_make_scanner(decoder)
    try:
        return decoder.decode(source)
    except json.JSONDecodeError as error:
        raise InvalidJSON(
            f"not valid JSON: {error.msg} (column {error.colno})", error.pos
        ) from None


def _is_message(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and any(key in value for key in TEXT_KEYS)
        and not isinstance(value.get("messages"), list)
    )


def _offset(value: Any) -> int:
    """Return about where a value stands: the offset of its first string."""
    if isinstance(value, dict | list):
        return next(
            filter(None, map(_offset, value.values() if isinstance(value, dict) else value)), 0
        )
    return value.start if isinstance(value, _Located) else 0


#: A message's text and speaker, or None between conversations.
_Said = tuple[_Located, str | None] | None


class _Walker:
    """Finds the messages in JSON values. Each list of them is a conversation."""

    def __init__(self) -> None:
        self.found = False
        self._conversation: Any = None

    def walk(self, value: Any) -> Iterator[_Said]:
        if _is_message(value):
            yield from self._message(value)
        elif isinstance(value, dict):
            self.found |= value.get("messages") == []
            for inner in [value["messages"]] if "messages" in value else value.values():
                yield from self.walk(inner)
        elif isinstance(value, list) and any(map(_is_message, value)):
            yield None
            for number, message in enumerate(value, 1):
                if _is_message(message):
                    yield from self._message(message)
                elif not (isinstance(message, dict) and "tool_calls" in message):
                    raise InvalidJSON(
                        f'message {number} has no "text" or "content"', _offset(message)
                    )
            yield None
        elif isinstance(value, list):
            for inner in value:
                yield from self.walk(inner)

    def _message(self, message: dict[str, Any]) -> Iterator[_Said]:
        self.found = True
        if (conversation := first_value(message, _CONVERSATION_KEYS)) not in (
            None,
            self._conversation,
        ):
            self._conversation = conversation
            yield None
        try:
            parts = text_parts(message)
        except InputError as error:
            raise InvalidJSON(f"a message: {error}", _offset(message)) from None
        for text in parts:
            if not isinstance(text, _Located):  # a number, which is kept as it was written
                raise InvalidJSON("expected a message's text as a string", _offset(message))
            if len(text) > LONGEST_LINE:
                raise InvalidJSON(
                    f"a message has more than {LONGEST_LINE:,} characters", text.start
                )
            yield text, speaker_of(message)


def _unescape(escape: str) -> str:
    return json.loads(f'"{escape}"')


def _escape(text: str) -> str:
    return json.dumps(text)[1:-1]


def _pieces(file: TextFile, first_line: int, source: str, walker: _Walker) -> Iterator[Piece]:
    done, walker.found = 0, False
    try:
        value = _parse(source)
        for said in walker.walk(value):
            if said is None:
                yield SEPARATION
                continue
            text, speaker = said
            if text.start < done:
                raise InvalidJSON("a key is repeated in one object", text.start)
            raw = source[text.start : text.end]
            yield Piece(source[done : text.start])
            escape = _escape if raw.isascii() else str
            yield utterance_piece(
                raw, 0, len(raw), speaker, special=_ESCAPE, decode=_unescape, escape=escape
            )
            done = text.end
        if not walker.found and value != []:
            raise InvalidJSON('no message: expected objects with a "text" or "content" key', 0)
    except InvalidJSON as error:
        cause, offset = error.args
        raise file.error(first_line + source.rstrip().count("\n", 0, offset), cause) from None
    yield Piece(source[done:])


def read_json(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    source = file.read(LARGEST_FILE + 1)
    if len(source) > LARGEST_FILE:
        raise InputError(f"{file.name}: more than {LARGEST_FILE:,} characters; use JSON Lines")
    return _pieces(file, 1, source, _Walker())


def read_json_lines(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    """A line holds one message, or whole conversations."""
    walker = _Walker()
    for number, line in file.lines():
        yield from _pieces(file, number, line, walker) if line.strip() else [Piece(line)]


def is_json_lines(head: str) -> bool:
    """Tell whether a file that starts so has a whole JSON value on its first line, and more."""
    first, _, rest = head.strip().partition("\n")
    try:
        _parse(first)
    except InvalidJSON:
        return False
    return bool(rest)
