"""A file as a run of pieces, so that pronouns go into the very characters that were read."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..text.conversation import Utterance, insert
from .textfile import TextFile

SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Piece:
    """A stretch of a file. Joined, a file's pieces are the file."""

    raw: str
    utterance: Utterance | None = None
    #: Where each character of the utterance starts and ends in `raw`.
    starts: Sequence[int] = ()
    ends: Sequence[int] = ()
    #: How the format spells inserted text.
    escape: Callable[[str], str] = str
    #: Whether this piece ends one conversation and starts the next.
    separates: bool = False

    def restored(self, insertions: Iterable[tuple[int, str]]) -> str:
        """Insert text at offsets of the utterance, on the inner side of any tags."""
        text = self.utterance.text if self.utterance else ""
        placed = (
            (self.starts[at] if text[at : at + 1].strip() else self.ends[at - 1], self.escape(form))
            for at, form in insertions
        )
        return insert(self.raw, placed)


SEPARATION = Piece("", separates=True)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file."""

    text_column: str | None = None
    speaker_column: str | None = None
    conversation_column: str | None = None
    #: A silence of this many seconds between subtitles starts a new conversation.
    pause: float = 10.0


Reader = Callable[[TextFile, ReadOptions], Iterator[Piece]]


def utterance_piece(
    raw: str,
    start: int,
    end: int,
    speaker: str | None,
    *,
    special: re.Pattern[str] | None = None,
    decode: Callable[[str], str] = lambda markup: "",
    escape: Callable[[str], str] = str,
) -> Piece:
    """Return a piece whose utterance is `raw[start:end]`.

    special: Matches markup or an escape, which `decode` turns into the text that it stands for.
    """
    starts: list[int] = []
    ends: list[int] = []
    parts = []
    matches = special.finditer(raw, start, end) if special else ()
    for left, right in [*(match.span() for match in matches), (end, end)]:
        meaning = decode(raw[left:right]) if right > left else ""
        parts += [raw[start:left], meaning]
        starts += [*range(start, left), *[left] * len(meaning)]
        ends += [*range(start + 1, left + 1), *[right] * len(meaning)]
        start = right
    # JSON can spell half a surrogate pair, which spaCy cannot store.
    text, name = (SURROGATE.sub("\ufffd", string) for string in ("".join(parts), speaker or ""))
    if not text.strip():
        return Piece(raw)
    return Piece(raw, Utterance(text, name.strip() or None), starts, ends, escape)
