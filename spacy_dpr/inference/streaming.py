"""Annotating a file's pieces in bounded memory."""

from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from spacy.language import Language

from ..formats.pieces import Piece
from ..pipeline.extensions import AnnotatedTurn
from ..text.conversation import Utterance
from .conversations import Group
from .processes import annotate_groups

#: A longer conversation is read in parts of about this many characters.
PART = 20_000
#: Each later part starts with up to this many characters of the one before.
_CONTEXT = 300
#: Markup and other fields count towards a part's size at this rate.
_FILLER_WEIGHT = 0.02
_END_OF_FILE = Piece("", separates=True)


class Result(NamedTuple):
    piece: Piece
    #: The conversation's index in the file, from 0.
    conversation: int
    #: Its text and offsets are those of the piece's utterance. None if the piece has none.
    turn: AnnotatedTurn | None


class _Part(NamedTuple):
    context: list[Utterance]
    pieces: list[Piece]

    @property
    def size(self) -> float:
        return sum(map(_size, self.pieces))

    @property
    def utterances(self) -> list[Utterance]:
        return self.context + [piece.utterance for piece in self.pieces if piece.utterance]


def _size(piece: Piece) -> float:
    said = len(piece.utterance.text) if piece.utterance else 0
    return said + 1 + _FILLER_WEIGHT * len(piece.raw)


def _parts(pieces: Iterable[Piece]) -> Iterator[_Part]:
    part, size, spoken = _Part([], []), 0.0, False
    for piece in pieces:
        if (piece.separates and spoken) or size >= PART:
            yield part
            context: list[Utterance] = []
            room = _CONTEXT
            for utterance in [] if piece.separates else reversed(part.utterances):
                if (room := room - len(utterance.text)) < 0:
                    break
                context.insert(0, utterance)
            part, size, spoken = _Part(context, []), 0.0, bool(context)
        part.pieces.append(piece)
        spoken |= piece.utterance is not None
        size += _size(piece)
    yield part


def annotate_pieces(
    nlp: Language, pieces: Iterable[Piece], *, labels: Container[str], n_process: int = 1
) -> Iterator[Result]:
    """Yield a result for each piece, in order, with the wanted labels alone."""
    waiting: deque[_Part] = deque()

    def groups() -> Iterator[Group]:
        """Gather short conversations until they are as large as a part."""
        group, size = [], 0.0
        for part in _parts(pieces):
            waiting.append(part)
            group.append(part.utterances)
            if (size := size + part.size) >= PART:
                yield group
                group, size = [], 0.0
        yield group

    conversation = count = 0
    for annotated in chain.from_iterable(annotate_groups(nlp, groups(), n_process)):
        part = waiting.popleft()
        turns = iter(annotated[len(part.context) :])
        for piece in part.pieces:
            if piece is _END_OF_FILE:
                conversation = count = 0
            elif piece.separates and count:
                conversation, count = conversation + 1, 0
            if piece.utterance is None:
                yield Result(piece, conversation, None)
                continue
            turn = next(turns)
            marks = tuple(mark for mark in turn.marks if mark.label in labels)
            own = turn._replace(turn=turn.turn._replace(number=count), marks=marks)
            yield Result(piece, conversation, own)
            count += 1


def annotate_files(
    nlp: Language, files: Sequence[Iterable[Piece]], *, labels: Container[str], n_process: int = 1
) -> Iterator[Iterator[Result]]:
    """Yield each file's results, to be read in turn. Small files share batches and processes."""
    pieces = (piece for file in files for piece in chain(file, [_END_OF_FILE]))
    results = annotate_pieces(nlp, pieces, labels=labels, n_process=n_process)
    for _ in files:
        yield takewhile(lambda result: result.piece is not _END_OF_FILE, results)
