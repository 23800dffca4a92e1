"""Predictions on a Doc. They are stored as plain data in token extensions."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from spacy.tokens import Doc, Token

from .characters import traditional_balance
from .dialogue import Mark, Turn, insert
from .labels import written_form
from .turns import text_of, token_edges, turns_of

_BEFORE, _AFTER = "dropped_pronoun", "dropped_pronoun_after"
_SCORES = {_BEFORE: "_dropped_pronoun_score", _AFTER: "_dropped_pronoun_after_score"}
_WORD_END = re.compile(r"\s|\Z")


@dataclass(frozen=True)
class DroppedPronoun:
    """A pronoun that the text leaves out."""

    #: Where it would stand in `doc.text`.
    offset: int
    label: str
    #: The GCRF's marginal probability of the label.
    score: float
    #: The index of its line or message, from 0.
    utterance: int
    speaker: str | None


def _stored(doc: Doc, names: Iterable[str]) -> list[tuple[str, str, int, None]]:
    """Return the `user_data` keys of token extensions, without a loop over every token."""
    return [
        key
        for key in doc.user_data
        if isinstance(key, tuple) and len(key) == 4 and key[0] == "._." and key[1] in names
    ]


def set_marks(doc: Doc, marks: Iterable[Mark]) -> None:
    """Replace the Doc's predictions."""
    for key in _stored(doc, {*_SCORES, *_SCORES.values()}):
        del doc.user_data[key]
    starts, _ = token_edges(doc)
    for mark in marks:
        index = int(starts.searchsorted(mark.offset))
        before = index < len(doc) and starts[index] == mark.offset and not doc[index].is_space
        name, token = (_BEFORE, doc[index]) if before else (_AFTER, doc[index - 1])
        doc.user_data["._.", name, token.idx, None] = mark.label
        doc.user_data["._.", _SCORES[name], token.idx, None] = mark.score


def _marks(doc: Doc, text: str) -> list[Mark]:
    starts = set(token_edges(doc)[0].tolist())
    marks = []
    for key in _stored(doc, _SCORES):
        _, name, offset, _ = key
        score = doc.user_data.get(("._.", _SCORES[name], offset, None)) or 1.0
        if name == _AFTER and (end := _WORD_END.search(text, offset)):
            offset = end.start()
        elif offset not in starts:
            continue  # merged into a longer token since
        if doc.user_data[key] is not None:
            marks.append(Mark(offset, doc.user_data[key], score))
    return sorted(marks)


def _records(doc: Doc, text: str, turns: Sequence[Turn]) -> list[DroppedPronoun]:
    starts = [turn.start for turn in turns]
    records = []
    for mark in _marks(doc, text):
        turn = turns[max(bisect_right(starts, mark.offset) - 1, 0)]
        records.append(DroppedPronoun(*mark, utterance=turn.number, speaker=turn.speaker))
    return records


def get_dropped_pronouns(doc: Doc) -> list[DroppedPronoun]:
    text = text_of(doc)
    return _records(doc, text, turns_of(doc, text))


def traditional_turns(text: str, turns: Sequence[Turn]) -> set[int]:
    """Return the numbers of the turns in traditional characters.

    A turn that could be either follows the last that shows its script, or else the first.
    """
    balances = [traditional_balance(text[turn.start : turn.end]) for turn in turns]
    current = next(filter(None, balances), 0)
    numbers = set()
    for turn, balance in zip(turns, balances, strict=True):
        current = balance or current
        if current > 0:
            numbers.add(turn.number)
    return numbers


def get_restored_text(doc: Doc) -> str:
    text = text_of(doc)
    turns = turns_of(doc, text)
    traditional = traditional_turns(text, turns)
    return insert(
        text,
        (
            (record.offset, written_form(record.label, traditional=record.utterance in traditional))
            for record in _records(doc, text, turns)
        ),
    )


def register_extensions() -> None:
    for name in (_BEFORE, _AFTER):
        Token.set_extension(name, default=None, force=True)
    Doc.set_extension("dropped_pronouns", getter=get_dropped_pronouns, force=True)
    Doc.set_extension("restored_text", getter=get_restored_text, force=True)
