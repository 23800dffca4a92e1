"""Gold labels on a Doc, and their alignment to a model's slots by character offset."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from spacy.util import get_words_and_spaces
from spacy.vocab import Vocab

from ..errors import InputError
from ..text.conversation import Conversation, Mark, Supervision, Utterance, flatten
from ..text.labels import OPTIONAL, UNNAMED, base_label
from ..text.transcript import Ints
from .docs import text_of, token_edges, turns_of
from .referent_gold import read_gold_referents, set_gold_referents

GOLD_KEY = "dropped_pronouns"
#: Format 2 adds optional marks. A Doc that has none is still written as format 1.
CORPUS_FORMAT = 2
_AFTER = "after"


class Gold(NamedTuple):
    marks: list[Mark]
    supervision: Supervision


def spans_of(doc: Doc, marks: Iterable[Mark]) -> list[Span]:
    """Return the token that each mark stands before, or after if no word follows."""
    text, (starts, _) = text_of(doc), token_edges(doc)
    spans = []
    for offset, label, *_ in marks:
        after = not text[offset : offset + 1].strip()
        if after and not text[max(offset - 1, 0) : offset].strip():
            raise InputError(f"the mark <{label}> at offset {offset} touches no word")
        token = int(starts.searchsorted(offset)) - after
        spans.append(Span(doc, token, token + 1, label, kb_id=_AFTER if after else ""))
    return spans


def to_gold_doc(vocab: Vocab, conversation: Conversation) -> Doc:
    """Return a Doc with a token for each character, so that no mark is misaligned."""
    text, marks = flatten(conversation)
    words, spaces = get_words_and_spaces(list(text), text)
    doc = Doc(vocab, words=words, spaces=spaces)
    version = CORPUS_FORMAT if any(mark.label in OPTIONAL for mark in marks) else 1
    attrs = {"format": version, "supervision": conversation.supervision}
    doc.spans[GOLD_KEY] = SpanGroup(doc, name=GOLD_KEY, attrs=attrs, spans=spans_of(doc, marks))
    set_gold_referents(doc, conversation)
    return doc


def check_format(group: SpanGroup) -> None:
    if group.attrs.get("format", 1) > CORPUS_FORMAT:
        raise InputError(
            f"the corpus has format {group.attrs['format']}, and this release reads up to "
            f"{CORPUS_FORMAT}: upgrade spacy-dpr"
        )


def read_gold(doc: Doc) -> Gold | None:
    """Return a Doc's gold, or None if it is unlabelled. An empty group means no pronouns."""
    if GOLD_KEY not in doc.spans:
        return None
    group = doc.spans[GOLD_KEY]
    check_format(group)
    supervision = group.attrs.get("supervision", "complete")
    marks = (
        Mark(span.end_char if span.kb_id_ == _AFTER else span.start_char, span.label_ or UNNAMED)
        for span in group
    )
    return Gold(sorted(marks), supervision)


def example_gold(example: Example) -> Gold | None:
    gold = read_gold(example.reference)
    if gold is not None and (text := text_of(example.reference)) != text_of(example.predicted):
        raise InputError(f"the gold Doc's text differs from the input's: {text[:30]!r}")
    return gold


def to_conversation(doc: Doc, gold: Gold) -> Conversation:
    """Return a Doc's turns with the marks that fall in them."""
    text = text_of(doc)
    turns = turns_of(doc, text)
    starts = [turn.start for turn in turns]
    marks: list[list[Mark]] = [[] for _ in turns]
    for mark in gold.marks:
        index = bisect_right(starts, mark.offset) - 1
        if index < 0 or mark.offset > turns[index].end:
            raise InputError(
                f"the mark at offset {mark.offset} of {text[:30]!r} is in no utterance"
            )
        marks[index].append(mark._replace(offset=mark.offset - starts[index]))
    referents = read_gold_referents(doc)
    utterances = (
        Utterance(
            text[turn.start : turn.end],
            turn.speaker,
            tuple(turn_marks),
            referents=referents.get(turn.start),
        )
        for turn, turn_marks in zip(turns, marks, strict=True)
    )
    return Conversation(tuple(utterances), gold.supervision)


def allowed_labels(gold: Gold, offsets: Ints, labels: Sequence[str]) -> np.ndarray:
    """Return [slots, 1 + labels]: the labels that agree with the gold. Label 0 is "no pronoun".

    An optional mark allows its label or none. So does a mark inside a token, at the slots on both
    sides of it.
    """
    allowed = np.full((len(offsets), len(labels) + 1), gold.supervision != "complete")
    allowed[:, 0] = True
    columns = {label: slice(index, index + 1) for index, label in enumerate(labels, 1)}
    columns[UNNAMED] = slice(1, None)
    exact = []
    for mark in gold.marks:
        label = base_label(mark.label)
        if label not in columns:
            raise InputError(f"the model has no label {label!r}; it has {' '.join(labels)}")
        slot = int(offsets.searchsorted(mark.offset))
        if slot < len(offsets) and offsets[slot] == mark.offset:
            exact.append((slot, columns[label], mark.label in OPTIONAL))
        else:
            allowed[max(slot - 1, 0) : slot + 1, columns[label]] = True
    allowed[[slot for slot, _, _ in exact]] = False
    for slot, column, optional in exact:
        allowed[slot, column] = True
        allowed[slot, 0] = optional
    return allowed
