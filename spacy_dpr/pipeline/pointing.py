"""Finding referents in texts, a few windows at a time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from spacy.util import minibatch
from thinc.api import Model

from ..architectures.batching import DocWindow
from ..architectures.plan import InferencePlan
from ..architectures.pointer import Query
from ..architectures.torch_layer import Backprop
from ..text.antecedents import LONGEST_NAME, Antecedents
from ..text.labels import THIRD_PERSON
from ..text.transcript import Ints

#: Windows that are encoded before their sentences are resolved and their vectors let go.
_WINDOWS = 64
#: Queries times slots in reach, in one call of the pointer.
_BUDGET = 16384
#: Added to each slot's logit, so that an untrained model seldom sees a gap.
_GAP_PRIOR = -3.0
#: The likeliest spans whose probabilities are added up by name.
_SPANS = 8


class Pointed(NamedTuple):
    """A place and its referent, as slots."""

    slot: int
    written: bool
    label: str
    start: int
    end: int
    score: float


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def gap_logits(text: Antecedents, sentence: int, logits: np.ndarray) -> np.ndarray:
    """Return a sentence's logits of "no gap" and of a gap at each slot, given its slots'."""
    editable = text.editable[slice(*text.sentence_slots[sentence : sentence + 2])]
    return np.append(0.0, np.where(editable, logits + _GAP_PRIOR, -np.inf))


def encode(
    model: Model, plan: InferencePlan, windows: list[DocWindow], is_train: bool
) -> tuple[Any, Backprop]:
    """Return the vectors of the windows' output slots, in the windows' order."""
    encoder, xp = model.get_ref("encoder"), model.ops.xp
    outputs, callbacks, rows, size = [], [], {}, 0
    for batch in plan.grouped([], windows):
        vectors, backprop = encoder(batch, is_train)
        for item, _, kept in batch.outputs(np.arange(size, size + len(vectors))):
            rows[item.doc, item.window] = kept
        outputs.append(vectors)
        callbacks.append(backprop)
        size += len(vectors)
    order = xp.asarray(np.concatenate([rows[item.doc, item.window] for item in windows]))

    def backprop_all(gradient: Any) -> None:
        whole = model.ops.alloc2f(size, gradient.shape[1])
        whole[order] = gradient
        ends = np.cumsum(list(map(len, outputs)))[:-1].tolist()
        for callback, part in zip(callbacks, xp.split(whole, ends), strict=True):
            callback(part)

    return xp.concatenate(outputs)[order], backprop_all


def query_groups(queries: Iterable[Query]) -> Iterator[list[Query]]:
    """Group the queries that have something in reach, with little padding."""
    group: list[Query] = []
    for query in sorted(queries, key=lambda query: -len(query.reach)):
        if group and (len(group) + 1) * len(group[0].reach) > _BUDGET:
            yield group
            group = []
        if len(query.reach):
            group.append(query)
    if group:
        yield group


def _best_name(query: Query, probabilities: np.ndarray) -> tuple[int, int, float]:
    """Return the first slot, the end and the probability of the likeliest name's likeliest span."""
    spans = probabilities[1 : 1 + len(query.reach) * LONGEST_NAME]
    top = np.argpartition(-spans, _SPANS)[:_SPANS]
    totals: dict[str, float] = defaultdict(float)
    places: dict[str, tuple[int, int]] = {}
    for index in top[np.argsort(-spans[top], kind="stable")].tolist():
        if spans[index] > 0:
            start, width = int(query.reach[index // LONGEST_NAME]), index % LONGEST_NAME + 1
            totals[name := query.text.name(start, width)] += float(spans[index])
            places.setdefault(name, (start, start + width))
    if not totals:
        return 0, 0, 0.0
    best = max(totals, key=totals.__getitem__)
    return *places[best], min(totals[best], 1.0)


@dataclass
class _Memory:
    """What is kept of the text that the last windows stopped in."""

    doc: int = -1
    sentence: int = 0
    slots: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    vectors: Any = None


class _Places:
    """The places that may need a referent, each with its text, label and probability."""

    def __init__(self, threshold: float) -> None:
        self.threshold = threshold
        self.queries: list[Query] = []
        self.facts: dict[int, tuple[int, str, float]] = {}

    def add(self, doc: int, base: Query, logits: np.ndarray, hints: Mapping[int, float]) -> None:
        """Add a sentence's written pronouns and its likeliest gap. `logits` are its slots'."""
        text, first = base.text, base.slot
        shares = softmax(gap_logits(text, base.sentence, logits[:, 0]))
        places = [
            (slot, text.written[slot], 1.0)
            for slot in range(first, first + len(logits))
            if slot in text.written
        ]
        gap, chance = int(shares[1:].argmax()), 1 - shares[0]
        for slot in hints.keys() & range(first, first + len(logits)) if hints else ():
            if hints[slot] > chance and text.editable[slot]:
                gap, chance = slot - first, hints[slot]
        if chance > 0 and chance >= self.threshold and first + gap not in text.written:
            places.append((first + gap, THIRD_PERSON[logits[gap, 1:].argmax()], float(chance)))
        reach = text.in_reach(base.sentence) if places else base.reach
        for slot, label, chance in places:
            self.queries.append(base._replace(slot=slot, written=slot in text.written, reach=reach))
            self.facts[id(self.queries[-1])] = doc, label, chance


def point(
    model: Model,
    plan: InferencePlan,
    texts: Sequence[Antecedents],
    hints: Sequence[Mapping[int, float]],
    threshold: float,
) -> Iterator[tuple[int, Pointed]]:
    """Yield the referents that reach the threshold, each with its text's index, in no order.

    hints: For each text, the probability of a third person at the slots where one is expected.
    """
    pointer, ops, memory = model.get_ref("pointer"), model.ops, _Memory()
    windows = plan.windows({doc: text.transcript for doc, text in enumerate(texts)})
    for chunk in minibatch(windows, _WINDOWS):
        vectors, _ = encode(model, plan, chunk, False)
        held: dict[int, list[Ints]] = defaultdict(list)
        if memory.doc == chunk[0].doc:
            held[memory.doc].append(memory.slots)
            vectors = ops.xp.concatenate([memory.vectors, vectors])
        for item in chunk:
            slots = item.slots_in(item.window.output_span)
            held[item.doc].append(np.arange(slots.start, slots.stop))
        logits = ops.to_numpy(pointer.predict((vectors, None)))

        places, row = _Places(threshold), 0
        for doc, parts in held.items():
            text, known = texts[doc], np.concatenate(parts)
            base = Query(text, known, row, 0, 0, False, known[:0])
            edges = text.sentence_slots.tolist()
            begun = memory.sentence if memory.doc == doc else 0
            ended = bisect_right(edges, known[-1] + 1) - 1
            for sentence in range(max(begun, 1), ended):
                first, end = edges[sentence : sentence + 2]
                if first < end:
                    own = logits[base.rows(first) :][: end - first]
                    places.add(doc, base._replace(sentence=sentence, slot=first), own, hints[doc])
            row += len(known)
            if ended < len(edges) - 1:
                kept = np.append(text.in_reach(ended), known[known >= edges[ended]])
                memory = _Memory(doc, ended, kept, vectors[ops.xp.asarray(base.rows(kept))])

        for group in query_groups(places.queries):
            shares = softmax(ops.to_numpy(pointer.predict((vectors, group))))
            for query, probabilities in zip(group, shares, strict=True):
                doc, label, chance = places.facts[id(query)]
                start, end, share = _best_name(query, probabilities)
                if share > 0 and share * chance >= threshold:
                    yield doc, Pointed(query.slot, query.written, label, start, end, share * chance)
