"""The lines that a cue shows, without tags, drawings, captions, dashes and speakers' labels."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...text.chinese import HAN
from ...text.speech import BRACKETED
from ..pieces import Located, locate
from ..speakers import speaker_label
from .cues import Cue

_MARKUP = re.compile(
    r"""(?P<override>\{[^{}]*+\})
    | (?P<ruby><ruby\b[^<>]*+>(?:(?!<ruby)[^\n]){0,500}?</ruby>)
    | <v(?:\.[^\s<>]*+)?[ \t]++(?P<voice>[^<>\n]++)>
    | <r[tp]\b[^<>]*+>[^<\n]*+ | <lang\ [\w-]++> | <\d[\d:.]*+> | <!--[^<>]*+>
    | (?P<br>\\[Nn]|\r\n?|\n|<br\ ?/?>)
    | </?[A-Za-z][A-Za-z0-9]*+(?:\.[^\s<>]*+|\ [^<>\n=]*+=[^<>\n]*+|\ ?/?)>
    | (?P<entity>\\h|&\#?\w{2,8};) | [\u200b\u200e\u200f\u202a-\u202e\ufeff]""",
    re.VERBOSE,
)
_READING = re.compile(r"<r[tp]\b[^<>]*+>.*?(?=</r[tp]>|</ruby>)|<[^<>]*+>")
_DRAWING = re.compile(r"\\p(\d++)")
_RESET = re.compile(r"\\r([^\\}]*+)")
# A caption may also run on into the next cue.
_CAPTION = re.compile(
    rf"{BRACKETED}|(?<![^\n])[（［【][^（［【）］】]*+\Z|\A[^（［【）］】]*+(?<=[{HAN}])[）］】]\s*+\Z"
)
_LEAD = re.compile(r"\s*+(?P<dash>(?:[-–—－‐]++|>>)\s*+)?")
#: Stands for a caption until the lines are cut.
_HIDDEN = "\x1f"
# Two people's words may share a line, each after a dash.
_LINE = re.compile(r"[ \u3000]*+[-－][^\n]*?\S(?=[ \u3000]++[-－](?![-－\d]))|[^\n]+")


@dataclass
class Line:
    located: Located
    style: str | None
    speaker: str | None
    #: Whether a dash, a voice tag, a label or a caption shows that an utterance starts here.
    opens: bool
    #: What a speaker's label before it says.
    label: str | None = None

    @property
    def text(self) -> str:
        return self.located.text


def _shown(cue: Cue) -> tuple[Located, list[tuple[int, str, str]]]:
    """Return what a cue shows, and the offset, kind and value of each voice or change of style."""
    markup: list[tuple[int, int, str]] = []
    changes, drawing = [], False
    for match in _MARKUP.finditer(cue.raw):
        meaning = ""
        if match["br"]:
            meaning = match[0] if match[0] == r"\n" and cue.style is None else "\n"
        elif match["entity"]:
            meaning = " " if match[0] == r"\h" else html.unescape(match[0]).strip("\u200e\u200f")
        elif match["ruby"]:
            meaning = _READING.sub("", match[0])
        elif match["voice"]:
            changes.append((match.start(), "voice", match["voice"].strip()))
            meaning = "\n"
        markup.append((markup[-1][1] if drawing else match.start(), match.end(), meaning))
        if match["override"]:
            changes += [(match.start(), "style", name) for name in _RESET.findall(match[0])]
            if scales := _DRAWING.findall(match[0]):
                drawing = bool(scales[-1].strip("0"))
    return locate(cue.raw, 0, markup[-1][1] if drawing else len(cue.raw), markup), changes


def _without_captions(shown: Located) -> Located:
    captions = [(*match.span(), _HIDDEN) for match in _CAPTION.finditer(shown.text)]
    if not captions:
        return shown
    text, firsts, lasts = locate(shown.text, 0, len(shown.text), captions)
    return Located(text, [shown.starts[at] for at in firsts], [shown.ends[at - 1] for at in lasts])


def lines_of(cue: Cue) -> Iterator[Line]:
    """Yield each line that shows something. One that is only a caption has no text."""
    shown, changes = _shown(cue)
    shown, style, speaker = _without_captions(shown), cue.style, cue.speaker
    changes.reverse()
    for match in _LINE.finditer(shown.text):
        line, opens = match[0], False
        lead = _LEAD.match(line)
        start = lead.end() if lead else 0
        while changes and changes[-1][0] <= shown.starts[match.start() + min(start, len(line) - 1)]:
            _, kind, value = changes.pop()
            if kind == "voice":
                speaker, opens = value, True
            elif style is not None:
                style = value.strip() or cue.style
        opens |= bool(line[:start].strip(" \t\u3000\xa0"))
        label, start = speaker_label(line, start)
        end = max(len(line.rstrip()), start)
        if start < end or label or _HIDDEN in line:
            located = shown.slice(match.start() + start, match.start() + end)
            located = located._replace(text=located.text.replace(_HIDDEN, " "))
            yield Line(located, style, label or speaker, opens or bool(label), label)
