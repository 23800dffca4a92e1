"""A conversation as the models read it: slots, clauses and each clause's role in the GCRF."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..graph import OPEN, SKIPPED
from .chinese import fold, has_chinese
from .code import fenced_lines
from .conversation import Range, Turn, find_turns
from .labels import CONCRETE, OVERT_PATTERN, overt_label
from .spacing import close_up, is_spaced
from .speech import non_speech

Ints = NDArray[np.int64]


#: Punctuation that ends a clause, in folded text.
CLAUSE_ENDS = ' ,.。!?;:…~"()—'
#: Longer clauses are cut, which bounds the windows and the GCRF's sweeps.
LONGEST_CLAUSE = 48

_CLAUSE = re.compile(
    rf"(?=[\s\S])(?P<words>(?:[^{CLAUSE_ENDS}\n]|(?<=[0-9a-z])[.,:](?=[0-9a-z])){{0,{LONGEST_CLAUSE}}})"
    rf"[{CLAUSE_ENDS}]{{0,8}}\n?"
)
_OVERT = re.compile(OVERT_PATTERN)
_INTERJECTION = re.compile(
    "[嗯恩哦噢喔啊呀哎唉诶欸哈呵嘿嘻哼哇咦呃额嗨喂哟呦嗷啧呜嘘呸耶嘛啦吧呢\ufffd]*"
)
_JOINERS = "\u0300-\u036f\u20e3\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"
# No pronoun goes inside these. They are separate patterns because their matches may overlap.
_NO_INSERT_PATTERNS = tuple(
    map(
        re.compile,
        (
            r"[!-~０-９Ａ-Ｚａ-ｚÀ-ɏ．％]{2,}"  # Latin words and numbers
            r"|[\d零一二三四五六七八九十百千万萬亿億两]{2,}",
            r"(?:https?://|www\.)(?:(?<=[/=#])[^\W!-~]+|[!-~])+",
            r"\[[^\[\]\s]{1,8}\]|\{\\[^{}\n]{0,300}\}|</?[A-Za-z][^<>\n]{0,300}>",  # stickers, tags
        ),
    )
)
_EMOJI_OR_ACCENT = re.compile(rf"[\U0001f1e6-\U0001f1ff]{{2}}|\S(?:[{_JOINERS}]|\u200d\S?)+")
# Far quicker to search for, and in every match of that.
_JOINED = re.compile(f"[\U0001f1e6-\U0001f1ff{_JOINERS}\u200d]")


@dataclass(frozen=True)
class Transcript:
    """The folded utterances, each ended by a newline, with no speakers' names.

    An utterance with spaces between all its words is read without them.

    A position is an index into `text`. A slot is a position where a pronoun may stand: before a
    token, or after one that whitespace or the end of its utterance follows.
    """

    text: str
    #: For each position: its code point, its turn (from 0), and its speaker (from 1; 0 is unknown).
    codes: Ints
    turns: Ints
    speakers: Ints
    #: For each slot: its position, and its offset in the original text.
    slots: Ints
    offsets: Ints
    #: The position where each clause starts, then the length of `text`.
    clause_starts: Ints
    roles: Ints
    #: For each turn: whether it may get marks. Others are context only.
    editable: NDArray[np.bool_]
    #: For each slot: whether it is in code, a path or other text that is not speech.
    frozen: NDArray[np.bool_]

    def freeze(self, text: str, ranges: Iterable[Range]) -> "Transcript":
        """Freeze the slots in ranges of the original text, and after one that no word follows."""
        edges = [(start, end + (not text[end : end + 1].strip())) for start, end in ranges]
        if not edges:
            return self
        depths = np.zeros(len(self.slots) + 1, dtype=np.int64)
        np.add.at(depths, self.offsets.searchsorted(edges), np.tile([1, -1], (len(edges), 1)))
        return replace(self, frozen=self.frozen | (depths.cumsum()[:-1] > 0))


def _numbered(speakers: Iterable[str | None]) -> Ints:
    numbers: dict[str | None, int] = {None: 0}
    return np.array([numbers.setdefault(name, len(numbers)) for name in speakers], dtype=np.int64)


def _codes(folded: str) -> Ints:
    return np.frombuffer(folded.encode("utf-16-le"), dtype=np.uint16).astype(np.int64)


class History(NamedTuple):
    """The end of a transcript, as plain data. It is context for later turns, and gets no marks."""

    text: str = ""
    #: For each turn.
    speakers: Sequence[str | None] = ()
    slots: Sequence[int] = ()
    #: These leave out the length of `text`.
    clause_starts: Sequence[int] = ()
    roles: Sequence[int] = ()

    @classmethod
    def of(cls, transcript: Transcript, speakers: Sequence[str | None], start: int) -> "History":
        """Return a transcript from the start of a clause on, given the speakers of its turns."""
        clause = transcript.clause_starts.searchsorted(start)
        return cls(
            transcript.text[start:],
            speakers[transcript.turns[start] :],
            (transcript.slots[transcript.slots >= start] - start).tolist(),
            (transcript.clause_starts[clause:-1] - start).tolist(),
            transcript.roles[clause:].tolist(),
        )

    def followed_by(self, turn: Transcript, speaker: str | None) -> Transcript:
        """Return this and one more turn, whose slots keep their offsets."""

        def joined(earlier: Sequence[int], later: np.ndarray) -> Any:
            return np.concatenate([np.array(earlier, dtype=later.dtype), later])

        codes = _codes(self.text + turn.text)
        ends = codes == ord("\n")
        turns, shift, zeros = ends.cumsum() - ends, len(self.text), [0] * len(self.slots)
        return Transcript(
            text=self.text + turn.text,
            codes=codes,
            turns=turns,
            speakers=_numbered([*self.speakers, speaker])[turns],
            slots=joined(self.slots, turn.slots + shift),
            offsets=joined(zeros, turn.offsets),
            clause_starts=joined(self.clause_starts, turn.clause_starts + shift),
            roles=joined(self.roles, turn.roles),
            editable=joined([0] * len(self.speakers), turn.editable),
            frozen=joined(zeros, turn.frozen),
        )


def _role(words: str) -> int:
    if overt := _OVERT.match(words):
        return CONCRETE.index(overt_label(overt[0]))
    return SKIPPED if _INTERJECTION.fullmatch(words) else OPEN


def _non_speech(turns: Sequence[Turn], said: Sequence[str]) -> Iterator[Range]:
    for turn, line in zip(turns, said, strict=True):
        for _, (start, end) in non_speech(line):
            yield turn.start + start, turn.start + end
    # In a Doc of lines, a code block takes several turns.
    for first, last in fenced_lines(said):
        yield turns[first].start, turns[last - 1].end


def transcribe(text: str, turns: Sequence[Turn], token_boundaries: Ints) -> Transcript:
    """Lay out the turns of a text, given the offsets where its tokens start or end."""
    lines = [text[turn.start : turn.end] for turn in turns]
    closed = {index: close_up(line) for index, line in enumerate(lines) if is_spaced(line)}
    said = [closed[index][0] if index in closed else line for index, line in enumerate(lines)]
    written, folded = ("\n".join([*texts, ""]) for texts in (said, map(fold, said)))
    codes = _codes(folded)
    sizes = np.array([len(line) + 1 for line in said], dtype=np.int64)
    firsts = sizes.cumsum() - sizes
    shifts = np.array([turn.start for turn in turns], dtype=np.int64) - firsts
    offsets = np.arange(len(codes)) + shifts.repeat(sizes)
    for index, (_, kept) in closed.items():
        offsets[firsts[index] : firsts[index] + len(kept)] = np.add(kept, turns[index].start)

    starts_or_ends = np.zeros(len(text) + 1, dtype=bool)
    starts_or_ends[token_boundaries] = True
    is_slot = starts_or_ends[offsets]
    for pattern in (
        (*_NO_INSERT_PATTERNS, _EMOJI_OR_ACCENT) if _JOINED.search(written) else _NO_INSERT_PATTERNS
    ):
        for match in pattern.finditer(written):
            is_slot[match.start() + 1 : match.end()] = False
    is_blank = codes <= ord(" ")
    is_slot[1:] &= ~(is_blank[1:] & is_blank[:-1])
    slots = np.flatnonzero(is_slot)

    clauses = [(match.start(), _role(match["words"])) for match in _CLAUSE.finditer(folded)]
    return Transcript(
        text=folded,
        codes=codes,
        turns=np.arange(len(turns)).repeat(sizes),
        speakers=_numbered(turn.speaker for turn in turns).repeat(sizes),
        slots=slots,
        offsets=offsets[slots],
        clause_starts=np.array([start for start, _ in clauses] + [len(folded)], dtype=np.int64),
        roles=np.array([role for _, role in clauses], dtype=np.int64),
        editable=np.array(list(map(has_chinese, said)), dtype=bool),
        frozen=np.zeros(len(slots), dtype=bool),
    ).freeze(text, _non_speech(turns, lines))


def by_character(text: str) -> Transcript:
    """Lay out lines of text, each character of which is a token."""
    return transcribe(text, list(find_turns(text)), np.arange(len(text) + 1))
