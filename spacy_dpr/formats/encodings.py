"""Naming a file's encoding, and finding the line where it does not decode."""

import codecs
import re
from pathlib import Path

import chardet

from ..errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers", ".et")

_BLOCK = 1 << 16
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
#: No character of several bytes holds these. A stray NUL, or a cut character before one of them,
#: would hide the encoding from chardet.
_SEPARATORS = bytes(range(0x40))
#: chardet's Big5 lacks it.
_BIG5_EURO = b"\xa3\xe1"
#: Damaged UTF-8 often decodes as these, garbled. It is known by a UTF-8 character, with a
#: confidence below this. Confidence alone will not do: short real files have as little.
_GARBLED = {
    **dict.fromkeys(("gb18030", "big5hkscs"), (rb"[\xe4-\xe9][\x80-\xbf]{2}", 0.02)),
    "cp1252": (rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]", 1.0),
}
_ADVICE = "mend the line, or name the encoding with --encoding"

_UNDECODED = "\udfff"
codecs.register_error("spacy_dpr.mark", lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]
_FAULT = re.compile(f"[\0{_UNDECODED}]")


def _sample(path: Path) -> bytes:
    """Return the first words that are not ASCII. A subtitle file may open with many that are."""
    with open(path, "rb") as file:
        head = file.read(_BLOCK)
        # UTF-16 and binary files cannot be cut into lines.
        wide = 2 * head.count(b"\0") > head.count(b"\n")
        if wide or head.startswith((codecs.BOM_LE, codecs.BOM_BE)):
            return head
        file.seek(0)
        sample = bytearray()
        while len(sample) < _BLOCK and (line := file.readline(_BLOCK)):
            sample += b"" if line.isascii() or _BIG5_EURO in line else line
    return bytes(sample or head).translate(None, _SEPARATORS)


def _fault(path: Path, encoding: str, expected: str) -> str | None:
    """Return the line and the cause of the first NUL or undecodable byte."""
    line = 1
    with open(path, encoding=encoding, errors="spacy_dpr.mark") as file:
        try:
            while text := file.read(_BLOCK):
                if fault := _FAULT.search(text):
                    line += text.count("\n", 0, fault.start())
                    cause = "holds a NUL character" if fault[0] == "\0" else f"not {expected} text"
                    return f"{line}: {cause}"
                line += text.count("\n")
        except UnicodeError:  # UTF-16 with no byte order mark
            return f"{line}: not {expected} text"
    return None


def check_encoding(path: Path, name: str, encoding: str) -> None:
    """Refuse a file that does not decode in the encoding that the user named."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    if fault := _fault(path, encoding, encoding):
        raise InputError(f"{name}:{fault}")


def detect_encoding(path: Path, name: str, *, latin: bool) -> str:
    """Return the encoding that chardet names, if the whole file decodes in it."""
    sample, legacy = _sample(path), ("cp1252",) if latin else ("gb18030", "big5hkscs")
    guess = chardet.detect(
        sample, include_encodings=_UNICODE + legacy, no_match_encoding="utf-8", compat_names=False
    )
    encoding, kind = guess["encoding"], guess["mime_type"] or ""
    if encoding is None:
        if "spreadsheet" in kind or name.lower().endswith(WORKBOOKS):
            raise InputError(f"{name}: a workbook, not text; save it as CSV")
        # chardet also calls text binary if it has a run of NULs.
        nul = _fault(path, "latin-1", "") if kind == "application/octet-stream" else None
        cause = f"{nul}, as binary files do; {_ADVICE}" if nul else " a binary file, not text"
        raise InputError(f"{name}:{cause}")
    if encoding in legacy:
        character, limit = _GARBLED[encoding]
        if guess["confidence"] < limit and re.search(character, sample):
            encoding = "utf-8"  # which fails at the damage
    # chardet has one name for Big5. Windows maps some of its punctuation otherwise than Hong Kong.
    if encoding == "big5hkscs" and not _fault(path, "cp950", ""):
        return "cp950"
    expected = "UTF-8, UTF-16 or Windows-1252" if latin else "UTF-8, UTF-16, GB18030 or Big5"
    if fault := _fault(path, encoding, expected):
        raise InputError(f"{name}:{fault}; {_ADVICE}")
    return encoding
