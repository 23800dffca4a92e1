"""Writing annotated pieces in each output format."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from ..formats import html, marked
from ..pipeline.extensions import AnnotatedTurn
from ..text.conversation import Utterance, apply_edits, insert
from .streaming import Result


def _conversations(results: Iterable[Result]) -> Iterator[Iterator[AnnotatedTurn]]:
    spoken = (result for result in results if result.turn)
    for _, group in groupby(spoken, lambda result: result.conversation):
        yield (result.turn for result in group if result.turn)


def _write_same(results: Iterable[Result]) -> Iterator[str]:
    for piece, _, _, _, turn in results:
        yield piece.restore(turn.edits if turn else ())


def _write_marked(results: Iterable[Result]) -> Iterator[str]:
    current = 0
    for piece, _, conversation, _, turn in results:
        if piece.separates and piece.raw:
            current = conversation
            yield f"{marked.SEPARATOR}\n"
        elif turn:
            if conversation != current:
                current = conversation
                yield f"{marked.SEPARATOR}\n"
            referents = turn.referents or None
            yield marked.format_line(
                Utterance(turn.text, turn.turn.speaker, turn.marks, referents=referents)
            )


def write_records(results: Iterable[Result], *, resolve: bool = False) -> Iterator[str]:
    for _, _, conversation, utterance, turn in results:
        if turn:
            record = {
                "conversation": conversation,
                "utterance": utterance,
                "speaker": turn.turn.speaker,
                "text": turn.text,
                "restored_text": insert(turn.text, turn.insertions),
                "pronouns": [mark.to_dict() for mark in turn.marks],
            }
            if resolve:
                record["resolved_text"] = apply_edits(turn.text, turn.edits)
                record["referents"] = [referent.to_dict() for referent in turn.referents]
            yield json.dumps(record, ensure_ascii=False) + "\n"


def write_page(results: Iterable[Result], *, unsure: bool = False) -> Iterator[str]:
    return html.page(_conversations(results), unsure=unsure)


WRITERS: dict[str, Callable[[Iterable[Result]], Iterator[str]]] = {
    "same": _write_same,
    "marked": _write_marked,
    "jsonl": write_records,
    "html": write_page,
}
