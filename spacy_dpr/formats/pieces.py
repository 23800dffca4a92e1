"""A file as a run of pieces, so that pronouns go into the very characters that were read."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import NamedTuple

from ..errors import InputError
from ..text.conversation import Edit, Range, Utterance, apply_edits
from ..text.entries import SURROGATE
from .textfile import TextFile


class NoSpeechError(InputError):
    """A sound file that holds no conversation. In a folder, it is a side file."""


class Located(NamedTuple):
    """A text, and where each of its characters starts and ends in the source."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def slice(self, start: int, end: int) -> "Located":
        return Located(self.text[start:end], self.starts[start:end], self.ends[start:end])

    def units(self) -> Iterator[Range]:
        """Yield the places inside what the source spells as one, such as a word with ruby."""
        for at in range(1, len(self.text)):
            if self.starts[at] == self.starts[at - 1]:
                yield at, at + 1


def locate(source: str, start: int, end: int, markup: Iterable[tuple[int, int, str]]) -> Located:
    """Read `source[start:end]`, given each markup's start, end and the text that it stands for."""
    starts, ends, parts = array("i"), array("i"), []
    for left, right, meaning in markup:
        parts += [source[start:left], meaning]
        starts.extend([*range(start, left), *[left] * len(meaning)])
        ends.extend([*range(start + 1, left + 1), *[right] * len(meaning)])
        start = right
    if not parts:
        return Located(source[start:end], range(start, end), range(start + 1, end + 1))
    starts.extend(range(start, end))
    ends.extend(range(start + 1, end + 1))
    return Located("".join(parts) + source[start:end], starts, ends)


class Insertion(NamedTuple):
    """Text that goes before or after a character of an utterance, on the inner side of any tags."""

    character: int
    after: bool
    text: str
    #: Whether it takes the character's place.
    replaces: bool = False


def _by_character(text: str, edits: Iterable[Edit | tuple[int, str]]) -> Iterator[Insertion]:
    for offset, form, length in starmap(Edit, edits):
        if length:
            # Markup may stand between the characters, so each goes by itself.
            for index in range(length):
                yield Insertion(offset + index, False, "" if index else form, replaces=True)
        else:
            after = not text[offset : offset + 1].strip()
            yield Insertion(offset - after, after, form)


class Excerpt(NamedTuple):
    """A place in the source that shows an utterance, or some of it."""

    located: Located
    #: The `insertions` of the utterance's piece.
    insertions: list[Insertion]
    #: Where it starts in the utterance.
    shift: int = 0
    #: How the format spells inserted text.
    escape: Callable[[str], str] = str


@dataclass(frozen=True)
class Piece:
    """A stretch of a file. Joined, a file's pieces are the file.

    An utterance that is split or repeated in the file has a piece with no text of its own. Each of
    its excerpts is a later piece.
    """

    raw: str
    utterance: Utterance | None = None
    excerpt: Excerpt | None = None
    #: Where `raw` starts in the source of the excerpt.
    origin: int = 0
    #: Whether this piece ends one conversation and starts the next.
    separates: bool = False
    #: The sender's role, where the format has one besides the speaker.
    role: str | None = None
    #: Why a line or a message is not edited.
    passed_over: str | None = None
    insertions: list[Insertion] = field(default_factory=list)

    def restore(self, edits: Iterable[Edit | tuple[int, str]] = ()) -> str:
        """Record the edits at offsets of the utterance, and return `raw` with its share."""
        if self.utterance:
            self.insertions[:] = _by_character(self.utterance.text, edits)
        if not self.excerpt:
            return self.raw
        (text, starts, ends), recorded, shift, escape = self.excerpt
        first, last = (bisect_left(recorded, (at,)) for at in (shift, shift + len(text)))
        placed = []
        for character, after, form, replaces in recorded[first:last]:
            start, end = starts[character - shift], ends[character - shift]
            offset = (end if after else start) - self.origin
            placed.append(Edit(offset, escape(form), end - start if replaces else 0))
        return apply_edits(self.raw, placed)


SEPARATION = Piece("", separates=True)


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file."""

    text_column: str | None = None
    speaker_column: str | None = None
    conversation_column: str | None = None
    #: A silence of this many seconds between subtitles starts a new conversation.
    pause: float = 10.0
    #: The ASS styles, and the roles or speakers, to edit. None stands for all that hold speech.
    styles: tuple[str, ...] | None = None
    roles: tuple[str, ...] | None = None


Reader = Callable[[TextFile, ReadOptions], Iterator[Piece]]


def spoken_piece(utterance: Utterance, role: str | None = None) -> Piece:
    """Return the piece of an utterance whose excerpts follow."""
    # JSON can spell half a surrogate pair, which spaCy cannot store.
    text, name = (SURROGATE.sub("\ufffd", it) for it in (utterance.text, utterance.speaker or ""))
    if not text.strip():
        return Piece("")
    return Piece("", Utterance(text, name.strip() or None, frozen=utterance.frozen), role=role)


def utterance_piece(
    raw: str,
    start: int,
    end: int,
    speaker: str | None,
    *,
    markup: Iterable[tuple[int, int, str]] = (),
    role: str | None = None,
) -> Piece:
    """Return a piece whose utterance is `raw[start:end]`, with markup as `locate` takes it."""
    located = locate(raw, start, end, markup)
    piece = spoken_piece(Utterance(located.text, speaker), role)
    return replace(piece, raw=raw, excerpt=Excerpt(located, piece.insertions))
