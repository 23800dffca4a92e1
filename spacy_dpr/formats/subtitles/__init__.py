"""SRT, WebVTT and ASS subtitles.

pysubs2 does not read or write the files, since it would drop comments and styling.
"""

from collections.abc import Iterator

from ..pieces import Piece, ReadOptions
from ..textfile import TextFile
from .cues import ass_cues, ranked, timed_cues
from .utterances import read_cues


def read_srt(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    return read_cues(lambda: ranked(timed_cues(file, webvtt=False)), options)


def read_vtt(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    return read_cues(lambda: ranked(timed_cues(file, webvtt=True)), options)


def read_ass(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    return read_cues(lambda: ranked(ass_cues(file)), options)
