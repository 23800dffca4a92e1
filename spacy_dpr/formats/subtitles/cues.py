"""Cutting a subtitle file into cues, and what stands between them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..pieces import Piece
from ..textfile import TextFile

_TIME = re.compile(r"(-?)(?:(\d{1,9}):)?(-?\d{1,4}):(-?\d{1,2})(?:[.,:](-?\d{1,9}))?")
_CUE_TIMES = re.compile(r"\s*+(-?\d\S{0,40}?)\s*+-->\s*+(\S+)")
_BROKEN_TIMES = re.compile(r"\s*+\d++:\d\d:\d\d[,.]\d++\s*+[-–—>]")
_COMMENT = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|$)")
_ASS_FIELDS = "layer,start,end,style,name,marginl,marginr,marginv,effect,text"
#: A cue of more lines is read as several.
_MOST_LINES = 100


class Cue(NamedTuple):
    """A cue's text as it is written. Times are in seconds."""

    raw: str
    start: float
    end: float
    #: These three are ASS's. In the other formats, the style is None.
    style: str | None = None
    speaker: str | None = None
    effect: str = ""
    #: How many cues just before it have its times and its style.
    rank: int = 0


def _seconds(file: TextFile, number: int, time: str) -> float:
    if not (match := _TIME.fullmatch(time.strip())):
        raise file.error(number, f"expected a time such as 00:01:02,500, got {time.strip()[:40]!r}")
    sign, hours, minutes, seconds, fraction = match.groups("0")
    whole = 3600 * int(hours) + 60 * int(minutes) + int(seconds)
    return (whole + int(fraction) / 10 ** len(fraction.lstrip("-"))) * (-1 if sign else 1)


def ranked(items: Iterable[Cue | Piece]) -> Iterator[Cue | Piece]:
    """Number the cues that are shown together."""
    last = None
    for item in items:
        if isinstance(item, Cue):
            if last and (last.start, last.end, last.style) == (item.start, item.end, item.style):
                item = item._replace(rank=last.rank + 1)
            last = item
        yield item


def timed_cues(file: TextFile, *, webvtt: bool) -> Iterator[Cue | Piece]:
    """Read SRT or WebVTT."""
    times: list[float] = []
    lines: list[str] = []
    stray, has_cues, in_comment, follows_times = None, False, False, False
    for number, line in file.lines():
        text = line.strip()
        in_comment = bool(text and (in_comment or (webvtt and not times and _COMMENT.match(line))))
        match = None if in_comment else _CUE_TIMES.match(line)
        timed = match is not None and ":" in match[0]
        if not (timed or in_comment or lines or follows_times) and _BROKEN_TIMES.match(line):
            raise file.error(number, "expected a cue's times as START --> END")
        shown = bool(times and text) and not timed and not text.isdecimal()
        if lines and (not shown or len(lines) == _MOST_LINES):
            yield Cue("".join(lines), times[0], times[1])
            lines = []
        if shown:
            lines.append(line)
        else:
            yield Piece(line, passed_over="comments" if in_comment and line[:4] == "NOTE" else None)
        if match and timed:
            times, has_cues = [_seconds(file, number, time) for time in match.groups()], True
        elif text:
            stray = stray or number
        # YouTube opens a cue with a line that holds one space.
        elif webvtt and not (follows_times and line.strip("\r\n")):
            times = []
        follows_times = timed
    if lines:
        yield Cue("".join(lines), times[0], times[1])
    if stray and not has_cues and not (webvtt and file.read(6) == "WEBVTT"):
        raise file.error(stray, "no subtitle cue in this file; name its format with --from")


def ass_cues(file: TextFile) -> Iterator[Cue | Piece]:
    names = _ASS_FIELDS.split(",")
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
            start, end = (_seconds(file, number, event[name]) for name in ("start", "end"))
            style, effect = (event.get(name, "").strip() for name in ("style", "effect"))
            speaker = (event.get("name") or event.get("actor") or "").strip() or None
            yield Piece(line[: len(line) - len(event["text"])])
            yield Cue(event["text"], start, end, style.lstrip("*"), speaker, effect)
            continue
        yield Piece(line, passed_over="comments" if in_events and kind == "comment" else None)
    if not has_events:
        raise file.error(1, "no [Events] section in this file; name its format with --from")
