"""The referents' loss: where a sentence's gap is, its label, and what each place points to."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from thinc.api import Model

from ..architectures.pointer import Query, plan_of
from ..text.antecedents import LONGEST_NAME, Antecedents
from ..text.chinese import fold
from ..text.conversation import Referent
from ..text.labels import THIRD_PERSON, UNNAMED
from .pointing import encode, gap_logits, query_groups, softmax

#: A place with no referent teaches the pointer if a gap is this probable in its sentence.
_TEMPTING = 0.1


class LabelledSentence(NamedTuple):
    doc: int
    sentence: int
    #: By slot. A gap whose place is unknown is at the sentence's first.
    referents: dict[int, Referent]


def _loss(logits: np.ndarray, allowed: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the negative log probability of any allowed choice, and its gradient."""
    predicted, gold = softmax(logits), softmax(np.where(allowed, logits, -np.inf))
    return -float(np.log(max(predicted[allowed].sum(), 1e-30))), predicted - gold


def _spans_of(name: str | None, query: Query) -> np.ndarray:
    """Return a mask over the pointer's choices: no referent, or every mention of a name."""
    allowed = np.zeros(1 + len(query.reach) * LONGEST_NAME, dtype=bool)
    allowed[0] = name is None
    if name is not None:
        text, slots, room = query.text.transcript.text, query.text.transcript.slots, query.room
        for index, slot in enumerate(query.reach.tolist()):
            if text.startswith(name, slots[slot]):
                width = slots.searchsorted(slots[slot] + len(name)) - slot
                if width <= room[index]:
                    allowed[index * LONGEST_NAME + width] = True
    return allowed


def _learn_gaps(
    base: Query, referents: dict[int, Referent], logits: np.ndarray, gradient: np.ndarray
) -> tuple[float, list[tuple[int, str | None]]]:
    """Add to a sentence's gradient. Return its loss, and the gaps to point from, with names."""
    place_logits = gap_logits(base.text, base.sentence, logits[:, 0])
    likeliest = base.slot + int(place_logits[1:].argmax())
    gaps = {slot: referent for slot, referent in referents.items() if not referent.length}
    total = 0.0
    places: list[tuple[int, str | None]] = []
    for slot, referent in gaps.items() or [(base.slot - 1, None)]:
        allowed = np.arange(len(place_logits)) == slot - base.slot + 1
        if referent and referent.label == UNNAMED:
            allowed[1:], slot = True, likeliest
        if not np.isfinite(place_logits[allowed]).any():
            continue
        loss, change = _loss(place_logits, allowed)
        gradient[:, 0] += change[1:]
        total += loss
        if referent is None:
            places += [(likeliest, None)] if -change[0] > _TEMPTING else []
            continue
        places.append((slot, fold(referent.name)))
        if referent.label in THIRD_PERSON:
            labels = np.array(THIRD_PERSON) == referent.label
            loss, change = _loss(logits[slot - base.slot, 1:], labels)
            gradient[slot - base.slot, 1:] += change / 2
            total += loss / 2
    return total, places


def backpropagate(
    model: Model, texts: Sequence[Antecedents], sentences: Sequence[LabelledSentence]
) -> float:
    """Add the sentences' gradients to the model's, and return their loss."""
    pointer, ops, plan = model.get_ref("pointer"), model.ops, plan_of(model)
    windows = plan.windows({doc: text.transcript for doc, text in enumerate(texts)})
    vectors, backprop_encoder = encode(model, plan, windows, True)
    rows = np.cumsum([0, *(len(text.transcript.slots) for text in texts)])
    output, backprop_gaps = pointer.begin_update((vectors, None))
    logits = ops.to_numpy(output)
    gradient, total, queries, names = np.zeros_like(logits), 0.0, [], {}
    for doc, sentence, referents in sentences:
        text, (first, end) = texts[doc], texts[doc].sentence_slots[sentence : sentence + 2]
        held, own = np.arange(len(text.transcript.slots)), slice(rows[doc] + first, rows[doc] + end)
        base = Query(text, held, rows[doc], sentence, first, False, text.in_reach(sentence))
        loss, gaps = _learn_gaps(base, referents, logits[own], gradient[own])
        total += loss
        asked = [(base._replace(slot=slot), name) for slot, name in gaps]
        for slot in text.written.keys() & range(first, end):
            name = fold(referents[slot].name) if slot in referents else None
            asked.append((base._replace(slot=slot, written=True), name))
        for query, name in asked:
            # A name may be out of reach, or in the sentence itself.
            if (allowed := _spans_of(name, query)).any():
                queries.append(query)
                names[id(query)] = allowed

    scale = 1 / len(sentences)
    d_vectors = backprop_gaps(ops.asarray2f(gradient * scale))
    for group in query_groups(queries):
        output, backprop = pointer.begin_update((vectors, group))
        logits = ops.to_numpy(output)
        gradient = np.zeros_like(logits)
        for row, query in enumerate(group):
            allowed = names[id(query)]
            loss, gradient[row, : len(allowed)] = _loss(logits[row, : len(allowed)], allowed)
            total += loss
        d_vectors = d_vectors + backprop(ops.asarray2f(gradient * scale))
    backprop_encoder(d_vectors)
    return total
