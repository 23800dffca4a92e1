"""SRT, WebVTT and ASS subtitles.

pysubs2 reads the times. It does not write the files, since it would drop comments and styling.
"""

import html
import re
from collections.abc import Iterator

from pysubs2.time import TIMESTAMP, TIMESTAMP_SHORT, timestamp_to_ms

from ..text.chinese import has_chinese
from .pieces import SEPARATION, Piece, ReadOptions, utterance_piece
from .textfile import TextFile

_MARKUP = re.compile(
    r"\{[^{}]*\}|<rt>[^<]*</rt>|</?[A-Za-z0-9][^<>]*>|\\h|&(?:\w{2,8}|#\w{2,7});|^\s*[-–—]\s*"
)
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]+)>")
_CUE_TIMES = re.compile(r"\s*(\S+?)\s*-->\s*(\S+)")
_ASS_LINE_BREAK = re.compile(r"(\\[Nn])")
_ASS_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"


def _meaning(markup: str) -> str:
    return " " if markup == r"\h" else html.unescape(markup) if markup.startswith("&") else ""


def _line(raw: str, speaker: str | None) -> Piece:
    """Return a cue's line. One with no Chinese, such as its English, is not even context."""
    piece = utterance_piece(
        raw, 0, len(raw.rstrip("\r\n")), speaker, special=_MARKUP, decode=_meaning
    )
    return piece if piece.utterance and has_chinese(piece.utterance.text) else Piece(raw)


class _PauseDetector:
    """Finds the long pauses between cues."""

    def __init__(self, file: TextFile, pause: float) -> None:
        self._file, self._pause = file, 1000 * pause
        self._last: tuple[int, int] | None = None

    def cue(self, number: int, *times: str) -> Iterator[Piece]:
        start, end = (self._milliseconds(number, time.strip()) for time in times)
        # ASS events need not be in order, so a jump back counts too.
        if self._last and max(start - self._last[1], self._last[0] - end) >= self._pause:
            yield SEPARATION
        self._last = start, end

    def _milliseconds(self, number: int, time: str) -> int:
        # WebVTT may leave out the hours.
        for candidate in (time, f"0:{time}"):
            if match := TIMESTAMP.fullmatch(candidate):
                return timestamp_to_ms(match.groups())
        if match := TIMESTAMP_SHORT.fullmatch(time):
            return timestamp_to_ms(match.groups())
        raise self._file.error(number, f"expected a time such as 00:01:02,500, got {time[:40]!r}")


def _read_cues(file: TextFile, options: ReadOptions, *, webvtt: bool) -> Iterator[Piece]:
    pauses, in_cue, speaker = _PauseDetector(file, options.pause), False, None
    stray, has_cues = None, False
    for number, line in file.lines():
        times = _CUE_TIMES.match(line)
        if times and times[1][0].isdigit() and ":" in times[1] + times[2]:
            yield from pauses.cue(number, *times.groups())
            in_cue, has_cues, speaker = True, True, None
        elif re.match(r"\s*\d+:\d\d:\d\d[,.]\d+\s*[-–—>]", line):
            raise file.error(number, "expected a cue's times as START --> END")
        elif in_cue and line.strip():
            if voice := _VOICE.search(line):
                speaker = voice[1]
            yield _line(line, speaker)
            continue
        elif line.strip():
            stray = stray or number
        elif webvtt:
            in_cue = False  # comments and styles stand between cues
        yield Piece(line)
    if stray and not has_cues and not (webvtt and file.read(6) == "WEBVTT"):
        raise file.error(stray, "no subtitle cue in this file; name its format with --from")


def read_srt(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    return _read_cues(file, options, webvtt=False)


def read_vtt(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    return _read_cues(file, options, webvtt=True)


def read_ass(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    pauses, names = _PauseDetector(file, options.pause), _ASS_FIELDS.split(",")
    in_events = has_events = False
    for number, line in file.lines():
        kind, _, rest = (part.strip().lower() for part in line.partition(":"))
        if kind.startswith("[") and kind.endswith("]"):
            in_events = kind == "[events]"
            has_events |= in_events
        elif in_events and kind == "format":
            names = [name.strip() for name in rest.split(",")]
            if names[-1] != "text" or not {"start", "end"} <= set(names):
                raise file.error(number, "expected the fields Start and End, and Text last")
        elif in_events and kind == "dialogue":
            values = line.partition(":")[2].split(",", len(names) - 1)
            if len(values) < len(names):
                raise file.error(number, f"expected {len(names)} fields, got {len(values)}")
            event = dict(zip(names, values, strict=True))
            yield from pauses.cue(number, event["start"], event["end"])
            yield Piece(line[: len(line) - len(event["text"])])
            speaker = event.get("name") or event.get("actor")
            yield from (_line(part, speaker) for part in _ASS_LINE_BREAK.split(event["text"]))
            continue
        yield Piece(line)
    if not has_events:
        raise file.error(1, "no [Events] section in this file; name its format with --from")
