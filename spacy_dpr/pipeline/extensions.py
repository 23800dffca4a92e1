"""Predictions on a Doc. They are stored as plain data in token extensions."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span, Token

from ..text.chinese import next_script, traditional_balance
from ..text.conversation import Alternatives, Edit, Mark, Referent, Turn, apply_edits, insert
from ..text.labels import written_form
from ..text.resolution import resolving_edits
from ..text.restoration import Restoration
from .docs import TURNS_KEY, text_of, token_edges, turns_of
from .stored_referents import PronounReferent, stored_referents
from .user_data import stored_keys, user_data

_BEFORE, _AFTER = "dropped_pronoun", "dropped_pronoun_after"
_SCORES = {_BEFORE: "_dropped_pronoun_score", _AFTER: "_dropped_pronoun_after_score"}
#: A mark's certainty and alternatives.
_DOUBTS = {_BEFORE: "_dropped_pronoun_doubt", _AFTER: "_dropped_pronoun_after_doubt"}
#: The label of a mark that is held back.
_UNSURE = {_BEFORE: "_dropped_pronoun_unsure", _AFTER: "_dropped_pronoun_after_unsure"}
#: For each extension that holds a label: its side of the token, and whether it is held back.
_LABELS = {side: (side, False) for side in _SCORES} | {
    _UNSURE[side]: (side, True) for side in _SCORES
}
_CAUSAL = ("._.", "_dropped_pronouns_causal", 0, None)
_Item = TypeVar("_Item")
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
    #: The probability of its person, given that something is dropped there.
    certainty: float = field(default=1.0, compare=False)
    #: The likeliest (label, marginal probability) pairs there, best first.
    alternatives: Alternatives = field(default=(), compare=False)

    @classmethod
    def of(cls, mark: Mark, utterance: int, speaker: str | None) -> "DroppedPronoun":
        return cls(
            mark.offset,
            mark.label,
            mark.score,
            utterance,
            speaker,
            mark.certainty,
            mark.alternatives,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. Release 0.1 kept no certainty, and the score is the least that it can be."""
        self.__dict__.update({"certainty": state["score"]} | state)

    def to_dict(self) -> dict[str, Any]:
        """Return the record as plain JSON data."""
        return asdict(self) | {"alternatives": list(map(list, self.alternatives))}


def set_marks(doc: Doc, marks: Iterable[Mark], *, causal: bool = False) -> None:
    """Replace the Doc's predictions. If `causal`, later turns do not decide a turn's script."""
    data = user_data(doc)
    _RESULTS.pop(doc, None)
    for key in stored_keys(doc, {*_LABELS, *_SCORES.values(), *_DOUBTS.values(), _CAUSAL[1]}):
        del data[key]
    if causal:
        data[_CAUSAL] = True
    starts, _ = token_edges(doc)
    for mark in marks:
        index = int(starts.searchsorted(mark.offset))
        before = index < len(doc) and starts[index] == mark.offset and not doc[index].is_space
        name, start = (_BEFORE, mark.offset) if before else (_AFTER, int(starts[index - 1]))
        data["._.", _UNSURE[name] if mark.unsure else name, start, None] = mark.label
        data["._.", _DOUBTS[name], start, None] = (mark.certainty, mark.alternatives)
        data["._.", _SCORES[name], start, None] = mark.score


def is_causal(doc: Doc) -> bool:
    """Tell whether the Doc's marks were predicted with later turns hidden."""
    return _CAUSAL in doc.user_data


def marks_of(doc: Doc, text: str) -> list[Mark]:
    data, starts = user_data(doc), set(token_edges(doc)[0].tolist())
    marks = []
    for key in stored_keys(doc, _LABELS):
        _, name, offset, _ = key
        side, unsure = _LABELS[name]
        if not 0 <= offset < len(text):
            continue  # `Span.as_doc` copies the keys of the whole Doc
        # A user's own label settles an unsure place.
        if data[key] is None or (unsure and data.get(("._.", side, offset, None))):
            continue
        score = data.get(("._.", _SCORES[side], offset, None)) or 1.0
        certainty, pairs = data.get(("._.", _DOUBTS[side], offset, None)) or (score, ())
        if side == _AFTER and (end := _WORD_END.search(text, offset)):
            offset = end.start()
        elif offset not in starts:
            continue  # merged into a longer token since
        marks.append(Mark(offset, data[key], score, certainty, tuple(map(tuple, pairs)), unsure))
    return sorted(marks)


def _marks_with_turns(doc: Doc, text: str, turns: Sequence[Turn]) -> list[tuple[Mark, Turn]]:
    starts = [turn.start for turn in turns]
    return [
        (mark, turns[max(bisect_right(starts, mark.offset) - 1, 0)]) for mark in marks_of(doc, text)
    ]


def _records(doc: Doc) -> list[DroppedPronoun]:
    text = text_of(doc)
    return [
        DroppedPronoun.of(mark, turn.number, turn.speaker)
        for mark, turn in _marks_with_turns(doc, text, turns_of(doc, text))
        if not mark.unsure
    ]


class AnnotatedTurn(NamedTuple):
    """A turn and its predictions, with offsets into the turn's own text."""

    turn: Turn
    text: str
    marks: tuple[Mark, ...]
    #: Whether inserted forms are traditional.
    traditional: bool
    #: The marks that are held back.
    unsure: tuple[Mark, ...] = ()
    referents: tuple[Referent, ...] = ()

    @property
    def edits(self) -> list[Edit]:
        """What writes out its referents and its other pronouns."""
        return resolving_edits(self.text, self.referents, self.insertions)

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
    for mark, turn in _marks_with_turns(doc, text, turns):
        marks[turn.number, mark.unsure].append(mark._replace(offset=mark.offset - turn.start))
    referents, starts = defaultdict(list), [turn.start for turn in turns]
    for referent, _ in stored_referents(doc, text):
        turn = turns[max(bisect_right(starts, referent.offset) - 1, 0)]
        referents[turn.number].append(referent._replace(offset=referent.offset - turn.start))
    lines = [text[turn.start : turn.end] for turn in turns]
    known = filter(None, map(traditional_balance, lines))
    script = 0 if is_causal(doc) else next(known, 0)
    annotated = []
    for turn, line in zip(turns, lines, strict=True):
        script = next_script(script, line)
        reported, unsure = (tuple(marks[turn.number, held]) for held in (False, True))
        named = tuple(referents[turn.number])
        annotated.append(AnnotatedTurn(turn, line, reported, script > 0, unsure, named))
    return annotated


class _Results(NamedTuple):
    records: list[DroppedPronoun]
    restoration: Restoration


#: Each Doc's results, with the state that they were read from. `user_data` takes plain data only.
_RESULTS: WeakKeyDictionary[Doc, tuple[object, _Results]] = WeakKeyDictionary()


def _results(doc: Doc) -> _Results:
    """Read a Doc's predictions once, so that a loop over them is not quadratic."""
    state = (len(doc), len(user_data(doc)), id(user_data(doc)), TURNS_KEY in doc.spans)
    saved = _RESULTS.get(doc)
    if saved is None or saved[0] != state:
        insertions = (
            (annotated.turn.start + offset, form)
            for annotated in annotated_turns(doc)
            for offset, form in annotated.insertions
        )
        saved = state, _Results(_records(doc), Restoration(text_of(doc), tuple(insertions)))
        _RESULTS[doc] = saved
    return saved[1]


def get_dropped_pronouns(doc: Doc) -> list[DroppedPronoun]:
    return list(_results(doc).records)


def get_restoration(doc: Doc) -> Restoration:
    return _results(doc).restoration


def get_restored_text(doc: Doc) -> str:
    return get_restoration(doc).text


def get_pronoun_referents(doc: Doc) -> list[PronounReferent]:
    text = text_of(doc)
    turns = turns_of(doc, text)
    starts, records = [turn.start for turn in turns], []
    for (offset, length, label, name, score), start in stored_referents(doc, text):
        span = doc.char_span(start, start + len(name), alignment_mode="expand")
        utterance = turns[max(bisect_right(starts, offset) - 1, 0)].number
        records.append(PronounReferent(offset, length, label, cast(Span, span), score, utterance))
    return records


def get_resolved_text(doc: Doc) -> str:
    edits = (
        edit._replace(offset=annotated.turn.start + edit.offset)
        for annotated in annotated_turns(doc)
        for edit in annotated.edits
    )
    return apply_edits(text_of(doc), edits)


def _within(span: Span, items: Sequence[_Item], offset_of: Callable[[_Item], int]) -> list[_Item]:
    """Return the items of a span's tokens. One that no word follows is the token's before it."""
    text = get_restoration(span.doc).original

    def character(item: _Item) -> int:
        offset = offset_of(item)
        return offset - (not text[offset : offset + 1].strip())

    first, last = (bisect_left(items, at, key=character) for at in (span.start_char, span.end_char))
    return list(items[first:last])


def get_span_pronouns(span: Span) -> list[DroppedPronoun]:
    return _within(span, _results(span.doc).records, lambda record: record.offset)


def get_span_text(span: Span) -> str:
    insertions = _within(span, get_restoration(span.doc).insertions, lambda pair: pair[0])
    return insert(span.text, ((offset - span.start_char, form) for offset, form in insertions))


def _get_label(name: str, token: Token) -> str | None:
    return user_data(token.doc).get(("._.", name, token.idx, None))


def _set_label(name: str, token: Token, label: str | None) -> None:
    _RESULTS.pop(token.doc, None)
    user_data(token.doc)["._.", name, token.idx, None] = label


def _get_label_text(token: Token) -> str:
    return _get_label(_BEFORE, token) or ""


def register_extensions() -> None:
    for name in (_BEFORE, _AFTER):
        getter, setter = partial(_get_label, name), partial(_set_label, name)
        Token.set_extension(name, getter=getter, setter=setter, force=True)
    Token.set_extension("dropped_pronoun_", getter=_get_label_text, force=True)
    Span.set_extension("dropped_pronouns", getter=get_span_pronouns, force=True)
    Span.set_extension("restored_text", getter=get_span_text, force=True)
    Doc.set_extension("dropped_pronouns", getter=get_dropped_pronouns, force=True)
    Doc.set_extension("restoration", getter=get_restoration, force=True)
    Doc.set_extension("restored_text", getter=get_restored_text, force=True)
    Doc.set_extension("pronoun_referents", getter=get_pronoun_referents, force=True)
    Doc.set_extension("resolved_text", getter=get_resolved_text, force=True)
