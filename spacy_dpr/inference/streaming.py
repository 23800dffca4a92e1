"""Annotating the pieces of files in bounded memory."""

from collections import deque
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby
from typing import NamedTuple, TypeVar

from spacy.language import Language

from ..formats.pieces import Piece
from ..pipeline.extensions import AnnotatedTurn
from ..pipeline.loading import referents_of
from ..text.antecedents import LOOKBACK, within_reach
from ..text.conversation import Utterance
from .conversations import Group
from .processes import annotate_groups

#: A longer conversation is read in parts of about this many characters.
PART = 20_000
#: Each later part starts with up to this many characters of the one before.
_CONTEXT = 300
#: Markup and other fields count towards a part's size at this rate.
_FILLER_WEIGHT = 0.02
_Item = TypeVar("_Item")


class Result(NamedTuple):
    piece: Piece
    #: The index of its file, and of its conversation and its utterance there, all from 0.
    file: int
    conversation: int
    utterance: int
    #: Its text and offsets are those of the piece's utterance. None if the piece has none.
    turn: AnnotatedTurn | None = None


class _Part(NamedTuple):
    """A stretch of one conversation, which is one Doc."""

    context: list[Utterance]
    results: list[Result]

    @property
    def utterances(self) -> list[Utterance]:
        pieces = (result.piece for result in self.results)
        return self.context + [piece.utterance for piece in pieces if piece.utterance]


def _numbered(files: Iterable[Iterable[Piece]]) -> Iterator[Result]:
    """Yield a result with no turn yet for each piece. A file opens with an empty one."""
    for file, pieces in enumerate(files):
        conversation = utterance = 0
        for piece in chain([Piece("")], pieces):
            if piece.separates and utterance:
                conversation, utterance = conversation + 1, 0
            yield Result(piece, file, conversation, utterance)
            if piece.utterance:
                utterance += 1


def _size(result: Result) -> float:
    piece = result.piece
    said = len(piece.utterance.text) if piece.utterance else 0
    return said + 1 + _FILLER_WEIGHT * len(piece.raw)


def _chunks(items: Iterable[_Item], size_of: Callable[[_Item], float]) -> Iterator[list[_Item]]:
    """Gather items until they are as large as `PART`."""
    chunk, size = [], 0.0
    for item in items:
        chunk.append(item)
        if (size := size + size_of(item)) >= PART:
            yield chunk
            chunk, size = [], 0.0
    if chunk:
        yield chunk


def _context_from(utterances: Sequence[Utterance], resolve: bool) -> list[Utterance]:
    sizes = accumulate(len(utterance.text) for utterance in reversed(utterances))
    count = sum(size <= _CONTEXT for size in sizes)
    if resolve:
        recent = utterances[-max(count, LOOKBACK) :]
        return [Utterance(within_reach(line.text), line.speaker) for line in recent]
    return list(utterances[len(utterances) - count :])


def _parts(results: Iterable[Result], resolve: bool) -> Iterator[_Part]:
    for _, conversation in groupby(results, lambda result: (result.file, result.conversation)):
        part = _Part([], [])
        for chunk in _chunks(conversation, _size):
            part = _Part(_context_from(part.utterances, resolve), chunk)
            yield part


def _filled(part: _Part, turns: list[AnnotatedTurn], labels: Container[str]) -> Iterator[Result]:
    remaining = iter(turns[len(part.context) :])
    for result in part.results:
        if result.piece.utterance:
            turn = next(remaining)
            marks = tuple(mark for mark in turn.marks if mark.label in labels)
            unsure = tuple(
                mark
                for mark in turn.unsure
                if any(label in labels for label, _ in mark.alternatives)
            )
            result = result._replace(turn=turn._replace(marks=marks, unsure=unsure))
        yield result


def annotate_files(
    nlp: Language, files: Iterable[Iterable[Piece]], *, labels: Container[str], n_process: int = 1
) -> Generator[Result, None, None]:
    """Yield a result for each piece, in order, with these labels alone.

    Small files share batches and processes. Group the results by `file` to part them again.
    """
    parts = _parts(_numbered(files), referents_of(nlp) is not None)
    groups = _chunks(parts, lambda part: sum(map(_size, part.results)))
    # itertools.tee would keep dozens of groups alive, so those in flight wait here.
    in_flight: deque[list[_Part]] = deque()

    def send(group: list[_Part]) -> Group:
        in_flight.append(group)
        return [part.utterances for part in group]

    for annotated in annotate_groups(nlp, map(send, groups), n_process):
        for part, turns in zip(in_flight.popleft(), annotated, strict=True):
            yield from _filled(part, turns, labels)
