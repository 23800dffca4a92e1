"""Choosing the reader for a file."""

import re
from pathlib import Path

from pysubs2.exceptions import FormatAutodetectionError
from pysubs2.formats import autodetect_format

from . import json_messages, plain, subtitles, tables
from .pieces import Reader
from .textfile import LONGEST_LINE, TextFile

READERS: dict[str, Reader] = {
    "text": plain.read_plain,
    "srt": subtitles.read_srt,
    "vtt": subtitles.read_vtt,
    "ass": subtitles.read_ass,
    "json": json_messages.read_json,
    "jsonl": json_messages.read_json_lines,
    "csv": tables.read_table,
    "tsv": tables.read_table,
}
SUFFIXES = {f".{name}": name for name in READERS} | {
    ".txt": "text",
    ".ssa": "ass",
    ".ndjson": "jsonl",
}
_JSON_START = re.compile(r'\s*(?:\[\s*){0,2}\{\s*"')


def detect_format(file: TextFile) -> str:
    """Go by the file's suffix, or by its first lines where that says little."""
    named = SUFFIXES.get(Path(file.name).suffix.lower(), "text")
    if named not in ("text", "json", "jsonl"):
        return named
    head = file.read(LONGEST_LINE + 100)
    if named == "jsonl" and not head.lstrip().startswith("["):
        return named
    if named != "text" or _JSON_START.match(head):
        return "jsonl" if json_messages.is_json_lines(head) else "json"
    if "-->" not in head[:2000] and not head.lstrip().startswith(("[Script Info]", "WEBVTT")):
        return "text"
    try:
        return SUFFIXES.get(f".{autodetect_format(head[:10_000])}", "text")
    except FormatAutodetectionError:
        return "text"
