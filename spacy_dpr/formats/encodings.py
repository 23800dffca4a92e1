"""Naming a file's encoding, and finding the line where it does not decode."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

import chardet

from ..errors import InputError

_BLOCK = 1 << 16
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
#: chardet has one name for Big5. Windows maps some of its punctuation otherwise than Hong Kong.
_CODECS = {"big5hkscs": ("cp950", "big5hkscs")}
_BIG5_EURO = b"\xa3\xe1"
#: A damaged UTF-8 file often decodes as something else, garbled. It still holds these.
_UTF8_CHINESE = re.compile(rb"(?:[\xe4-\xe9][\x80-\xbf]{2}){3}")
_UTF8_LATIN = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x1a]")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".et")

_UNDECODED = "\udfff"
codecs.register_error("spacy_dpr.mark", lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]
_FAULT = re.compile(f"[\0{_UNDECODED}]")


class _Reading(NamedTuple):
    """How far a file decodes. The best is the greatest."""

    line: int
    whole: bool
    encoding: str
    nul: bool = False


def _read(path: Path, encoding: str) -> _Reading:
    line = 1
    with open(path, encoding=encoding, errors="spacy_dpr.mark") as file:
        try:
            while text := file.read(_BLOCK):
                if fault := _FAULT.search(text):
                    line += text.count("\n", 0, fault.start())
                    return _Reading(line, False, encoding, fault[0] == "\0")
                line += text.count("\n")
        except UnicodeError:  # UTF-16 with no byte order mark
            return _Reading(line, False, encoding)
    return _Reading(line, True, encoding)


def _furthest(path: Path, encodings: tuple[str, ...]) -> _Reading:
    return max((_read(path, encoding) for encoding in encodings), key=lambda each: each[:2])


def _checked(reading: _Reading, name: str, expected: str) -> str:
    if not reading.whole:
        cause = "holds a NUL character" if reading.nul else f"not {expected} text"
        raise InputError(f"{name}:{reading.line}: {cause}")
    return reading.encoding


def _sample(path: Path) -> bytes:
    """Return the first lines that are not ASCII. A subtitle file may open with many that are."""
    with open(path, "rb") as file:
        head = file.read(_BLOCK)
        # UTF-16 has a NUL in every line end. Far fewer are strays, which would mislead chardet.
        wide = 2 * head.count(b"\0") >= max(head.count(b"\n"), 1)
        if wide or head.startswith((codecs.BOM_LE, codecs.BOM_BE, codecs.BOM_UTF8)):
            return head
        file.seek(0)
        sample = bytearray()
        while len(sample) < _BLOCK and (line := file.readline(_BLOCK)):
            # chardet's Big5 has no euro sign.
            sample += b"" if line.isascii() or _BIG5_EURO in line else line
    return (bytes(sample) or head).replace(b"\0", b"")


def check_encoding(path: Path, name: str, encoding: str) -> None:
    """Refuse a file that does not decode in the encoding that the user named."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    _checked(_read(path, encoding), name, encoding)


def detect_encoding(path: Path, name: str, *, latin: bool) -> str:
    """Return the encoding that chardet names, if the whole file decodes in it."""
    sample = _sample(path)
    legacy = ("cp1252",) if latin else ("gb18030", "big5hkscs")
    guess = chardet.detect(
        sample, include_encodings=_UNICODE + legacy, no_match_encoding=None, compat_names=False
    )
    encoding, kind = guess["encoding"], guess["mime_type"] or ""
    if encoding is None and ("spreadsheet" in kind or name.lower().endswith(WORKBOOKS)):
        raise InputError(f"{name}: a workbook, not text; save it as CSV")
    if encoding in (None, *legacy) and (_UTF8_LATIN if latin else _UTF8_CHINESE).search(sample):
        encoding = "utf-8"
    if encoding:
        reading = _furthest(path, _CODECS.get(encoding, (encoding,)))
    else:
        # The fault is where the likeliest encoding stops. UTF-16 with long lines has none.
        wide = ("utf-16-le", "utf-16-be") if b"\0" in sample else ()
        reading = _furthest(path, ("utf-8", *legacy, *wide))
    sound = reading.whole and (encoding or reading.line > 1 or reading.encoding == "utf-8")
    if not sound and not encoding and b"\0" in sample and _CONTROL.search(sample):
        raise InputError(f"{name}: a binary file, not text")
    expected = "UTF-8, UTF-16 or Windows-1252" if latin else "UTF-8, UTF-16, GB18030 or Big5"
    return _checked(reading._replace(whole=bool(sound)), name, expected)
