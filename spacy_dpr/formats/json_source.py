"""Parsing JSON so that each string knows where it stands."""

import json
import re
from json.decoder import scanstring  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from typing import Any

from ..text.message_objects import DEEPEST
from .pieces import Located, locate

_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.S)
_ESCAPE = re.compile(r"\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|\\u\w{4}|\\.")


class String(str):
    """A string value, with the offset of its first character in the source."""

    __slots__ = ("start",)
    start: int


class InvalidJSON(ValueError):
    """Takes a cause, and its offset in the source if that is known."""


def _locating_scanstring(source: str, start: int, strict: bool) -> tuple[str, int]:
    value, end = scanstring(source, start, strict)
    string = String(value)
    string.start = start
    return string, end


def check_depth(source: str) -> None:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(source):
        depth += (match[0] in ("[", "{")) - (match[0] in ("]", "}"))
        if depth > DEEPEST:
            raise InvalidJSON(f"the JSON is nested more than {DEEPEST} deep", match.start())


def _integer(digits: str) -> float:
    """Parse an integer, even one that is too long for `int`."""
    return int(digits) if len(digits) < 100 else float(digits)


def parse(source: str) -> Any:
    check_depth(source)
    decoder: Any = json.JSONDecoder(parse_int=_integer)
    decoder.parse_string = _locating_scanstring
    decoder.scan_once = py_make_scanner(decoder)
    try:
        return decoder.decode(source)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {error.msg} (column {error.colno})"
        raise InvalidJSON(cause, error.pos) from None


def locate_string(source: str, start: int) -> tuple[Located, bool]:
    """Return the string whose first character is at `start`, and whether it is spelt in ASCII."""
    end = scanstring(source, start)[1] - 1
    escapes = _ESCAPE.finditer(source, start, end)
    markup = ((*match.span(), scanstring(f'{match[0]}"', 0)[0]) for match in escapes)
    return locate(source, start, end, markup), source[start:end].isascii()


def escape(text: str) -> str:
    return json.dumps(text)[1:-1]


def is_json_lines(head: str) -> bool:
    """Tell whether a file that starts so has a whole JSON value on its first line, and more."""
    first, _, rest = head.strip().partition("\n")
    if not rest:
        return False
    try:
        parse(first)
    except InvalidJSON:
        return False
    return True
