"""Conversations, and the turns in a text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import starmap
from typing import Any, Literal, NamedTuple

#: What a conversation's marks claim. `complete`: an unmarked place has no pronoun. `partial`:
#: an unmarked place is unknown.
Supervision = Literal["complete", "partial"]
#: (label, probability) pairs, best first.
Alternatives = tuple[tuple[str, float], ...]
#: A start and an end offset.
Range = tuple[int, int]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")


class Mark(NamedTuple):
    """A pronoun dropped at a character offset."""

    offset: int
    label: str
    score: float = 1.0
    #: These two are as in `DroppedPronoun`.
    certainty: float = 1.0
    alternatives: Alternatives = ()
    #: Whether it is held back: a pronoun is likely here, but its certainty is too low.
    unsure: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that output files hold, with probabilities rounded."""
        return {
            "offset": self.offset,
            "label": self.label,
            "score": round(self.score, 4),
            "certainty": round(self.certainty, 4),
            "alternatives": [(label, round(score, 4)) for label, score in self.alternatives],
        }


class Referent(NamedTuple):
    """A third-person pronoun, dropped or written, and the earlier text that it stands for."""

    offset: int
    #: The length of the written pronoun, or 0.
    length: int
    label: str
    name: str
    score: float = 1.0

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that output files hold."""
        place = {"offset": self.offset, "length": self.length, "label": self.label}
        return place | {"referent": self.name, "score": round(self.score, 4)}


class Edit(NamedTuple):
    """Text that goes in at an offset, in place of `length` characters."""

    offset: int
    text: str
    length: int = 0


@dataclass(frozen=True)
class Utterance:
    """One message or line. Its marks are in order, with offsets into `text`."""

    text: str
    speaker: str | None = None
    marks: tuple[Mark, ...] = ()
    #: The ranges of `text` that are read, but get no pronoun.
    frozen: tuple[Range, ...] = ()
    #: Gold referents in order, or None if it is not labelled for them.
    referents: tuple[Referent, ...] | None = None


@dataclass(frozen=True)
class Conversation:
    utterances: tuple[Utterance, ...]
    supervision: Supervision = "complete"

    @property
    def size(self) -> int:
        """The number of characters, counting one for each line end."""
        return sum(len(utterance.text) + 1 for utterance in self.utterances)

    def with_utterances(self, utterances: Iterable[Utterance]) -> "Conversation":
        return replace(self, utterances=tuple(utterances))


class Turn(NamedTuple):
    """Where an utterance stands in a text, without its speaker and outer whitespace."""

    number: int
    start: int
    end: int
    speaker: str | None


def trimmed_turn(number: int, start: int, text: str, speaker: str | None) -> Turn | None:
    """Return the turn of `text`, which begins at `start`, or None if it is blank."""
    stripped = text.strip()
    if not stripped:
        return None
    start += len(text) - len(text.lstrip())
    return Turn(number, start, start + len(stripped), (speaker or "").strip() or None)


def split_speaker(line: str, *, has_speakers: bool) -> tuple[str | None, int]:
    """Return the speaker of a `speaker<TAB>text` line, or None, and where its text starts.

    has_speakers: Whether the lines around it have speakers. If not, a tab at the end of the line is
        stray whitespace, and not a speaker who says nothing.
    """
    speaker, tab, text = line.partition("\t")
    if tab and (has_speakers or text.strip()):
        return speaker, len(speaker) + 1
    return None, 0


def any_speaker(lines: Iterable[str]) -> bool:
    return any("\t" in line.strip() for line in lines)


def find_turns(text: str) -> Iterator[Turn]:
    """Read each line as `speaker<TAB>text` or `text`. Blank lines are counted but not yielded."""
    lines = list(_LINE.finditer(text))
    has_speakers = any_speaker(line[1] for line in lines)
    for number, line in enumerate(lines):
        speaker, start = split_speaker(line[1], has_speakers=has_speakers)
        if turn := trimmed_turn(number, line.start() + start, line[1][start:], speaker):
            yield turn


def speaker_prefix(utterance: Utterance) -> str:
    """Return what must precede the text for `find_turns` to read the utterance back."""
    if utterance.speaker:
        return re.sub("[\t\r\n]", " ", utterance.speaker) + "\t"
    return "\t" if "\t" in utterance.text else ""


def flatten(conversation: Conversation) -> tuple[str, list[Mark]]:
    """Return a conversation as lines of text, and its marks with offsets into that text."""
    lines, marks, start = [], [], 0
    for utterance in conversation.utterances:
        prefix = speaker_prefix(utterance)
        shift = start + len(prefix)
        marks += [mark._replace(offset=mark.offset + shift) for mark in utterance.marks]
        lines.append(prefix + re.sub("[\r\n]", " ", utterance.text))
        start += len(lines[-1]) + 1
    return "\n".join(lines), marks


def insert(text: str, insertions: Iterable[tuple[int, str]]) -> str:
    """Put each string into the text at its offset. The offsets are in order."""
    return apply_edits(text, starmap(Edit, insertions))


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Make edits that are in order and do not overlap."""
    parts, done = [], 0
    for offset, new, length in edits:
        parts += [text[done:offset], new]
        done = offset + length
    return "".join(parts) + text[done:]
