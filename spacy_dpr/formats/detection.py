"""Choosing the reader for a file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from pysubs2.exceptions import FormatAutodetectionError
from pysubs2.formats import autodetect_format

from ..text.roles import as_context, common_role, role_named, why_passed_over
from . import json_messages, plain, subtitles, tables
from .json_source import is_json_lines
from .pieces import Piece, Reader, ReadOptions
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
_FIRST_LINES = 50
_JSON_START = re.compile(r'\s*+(?:(?:\[\s*+){0,2}\{\s*+"|(?:\[\s*+){1,2}"[^"\n]*+"\s*+,)')
# A recognizer's transcript has its times in brackets.
_CUE_ARROW = re.compile(r"(?<![^\r\n])[^\[\r\n]*-->")
_SRT_START = re.compile(r"\s*+\d++\s++-?\d[\d:,.]++ -->")


def detect_format(file: TextFile) -> str:
    """Go by the file's suffix, or by its first lines where that says little."""
    named = SUFFIXES.get(Path(file.name).suffix.lower(), "text")
    if named not in ("text", "json", "jsonl"):
        return named
    head = file.read(LONGEST_LINE + 100)
    if named == "jsonl" and not head.lstrip().startswith("["):
        return named
    if named != "text" or _JSON_START.match(head):
        return "jsonl" if is_json_lines(head) else "json"
    arrow = _CUE_ARROW.search(head, 0, 2000)
    if not arrow and not head.lstrip().startswith(("[Script Info]", "WEBVTT")):
        return "text"
    try:
        return SUFFIXES.get(f".{autodetect_format(head[:10_000])}", "text")
    except FormatAutodetectionError:
        return "srt" if _SRT_START.match(head) else "text"


def _names_as_roles(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Take a speaker called System for that role if an assistant speaks too, and not otherwise."""
    first = list(islice(pieces, _FIRST_LINES))
    names = {piece.utterance.speaker for piece in first if piece.utterance}
    assisted = "assistant" in {common_role(name.lower()) for name in names if name}
    for piece in chain(first, pieces):
        name = assisted and not piece.role and piece.utterance and piece.utterance.speaker
        yield replace(piece, role=role_named(name)) if name else piece


def read_pieces(file: TextFile, format: str, options: ReadOptions) -> Iterator[Piece]:
    """Yield a file's pieces. Messages that are not speech, or not chosen, are passed over."""
    pieces = READERS[format](file, options)
    for piece in _names_as_roles(pieces) if format in ("text", "csv", "tsv") else pieces:
        said = piece.utterance
        reason = said and why_passed_over(said.text, said.speaker, piece.role, options.roles)
        if said and reason:
            piece = replace(piece, utterance=as_context(said, reason), passed_over=reason)
        yield piece
