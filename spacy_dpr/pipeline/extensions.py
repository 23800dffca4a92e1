"""Predictions on a Doc. They are stored as plain data in token extensions."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from spacy.tokens import Doc, Token

from ..text.chinese import next_script, traditional_balance
from ..text.conversation import Mark, Turn
from ..text.labels import written_form
from ..text.restoration import Restoration
from .docs import text_of, token_edges, turns_of

_BEFORE, _AFTER = "dropped_pronoun", "dropped_pronoun_after"
_SCORES = {_BEFORE: "_dropped_pronoun_score", _AFTER: "_dropped_pronoun_after_score"}
_CAUSAL = ("._.", "_dropped_pronouns_causal", 0, None)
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


def _user_data(doc: Doc) -> dict[Any, Any]:
    """Return the extensions' store. A token's key is ("._.", name, its offset, None)."""
    return doc.user_data


def _stored(doc: Doc, names: Container[str]) -> list[tuple[str, str, int, None]]:
    """Return the keys of token extensions, without a loop over every token."""
    return [
        key
        for key in _user_data(doc)
        if isinstance(key, tuple) and len(key) == 4 and key[0] == "._." and key[1] in names
    ]


def set_marks(doc: Doc, marks: Iterable[Mark], *, causal: bool = False) -> None:
    """Replace the Doc's predictions. If `causal`, later turns do not decide a turn's script."""
    data = _user_data(doc)
    for key in _stored(doc, {*_SCORES, *_SCORES.values(), _CAUSAL[1]}):
        del data[key]
    if causal:
        data[_CAUSAL] = True
    starts, _ = token_edges(doc)
    for mark in marks:
        index = int(starts.searchsorted(mark.offset))
        before = index < len(doc) and starts[index] == mark.offset and not doc[index].is_space
        name, start = (_BEFORE, mark.offset) if before else (_AFTER, int(starts[index - 1]))
        data["._.", name, start, None] = mark.label
        data["._.", _SCORES[name], start, None] = mark.score


def _marks(doc: Doc, text: str) -> list[Mark]:
    data, starts = _user_data(doc), set(token_edges(doc)[0].tolist())
    marks = []
    for key in _stored(doc, _SCORES):
        _, name, offset, _ = key
        score = data.get(("._.", _SCORES[name], offset, None)) or 1.0
        if name == _AFTER and (end := _WORD_END.search(text, offset)):
            offset = end.start()
        elif offset not in starts:
            continue  # merged into a longer token since
        if data[key] is not None:
            marks.append(Mark(offset, data[key], score))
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


class AnnotatedTurn(NamedTuple):
    """A turn and its predictions, with offsets into the turn's own text."""

    turn: Turn
    text: str
    marks: tuple[Mark, ...]
    #: Whether inserted forms are traditional.
    traditional: bool

    @property
    def insertions(self) -> list[tuple[int, str]]:
        return written_forms(self.marks, traditional=self.traditional)


def written_forms(marks: Iterable[Mark], *, traditional: bool) -> list[tuple[int, str]]:
    """Return the offset and text of each mark that is written out."""
    forms = ((mark.offset, written_form(mark.label, traditional=traditional)) for mark in marks)
    return [(offset, form) for offset, form in forms if form]


def annotated_turns(doc: Doc) -> list[AnnotatedTurn]:
    """Return each turn with its marks and its script.

    A turn that could be in either script follows the last one that shows its script, or else the
    first.
    """
    text = text_of(doc)
    turns = turns_of(doc, text)
    marks = defaultdict(list)
    starts = {turn.number: turn.start for turn in turns}
    for record in _records(doc, text, turns):
        marks[record.utterance].append(
            Mark(record.offset - starts[record.utterance], record.label, record.score)
        )
    lines = [text[turn.start : turn.end] for turn in turns]
    known = filter(None, map(traditional_balance, lines))
    script = 0 if _CAUSAL in doc.user_data else next(known, 0)
    annotated = []
    for turn, line in zip(turns, lines, strict=True):
        script = next_script(script, line)
        annotated.append(AnnotatedTurn(turn, line, tuple(marks[turn.number]), script > 0))
    return annotated


def get_restoration(doc: Doc) -> Restoration:
    insertions = (
        (annotated.turn.start + offset, form)
        for annotated in annotated_turns(doc)
        for offset, form in annotated.insertions
    )
    return Restoration(text_of(doc), tuple(insertions))


def get_restored_text(doc: Doc) -> str:
    return get_restoration(doc).text


def register_extensions() -> None:
    for name in (_BEFORE, _AFTER):
        Token.set_extension(name, default=None, force=True)
    Doc.set_extension("dropped_pronouns", getter=get_dropped_pronouns, force=True)
    Doc.set_extension("restoration", getter=get_restoration, force=True)
    Doc.set_extension("restored_text", getter=get_restored_text, force=True)
