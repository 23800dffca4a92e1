"""Endless streams of training batches, as plain arrays."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from spacy_dpr.architectures.batching import Batch, DocWindow, group_by_length
from spacy_dpr.architectures.plan import InferencePlan
from spacy_dpr.architectures.spec import spec_of
from spacy_dpr.pipeline.dropped_pronouns import DroppedPronouns
from spacy_dpr.pipeline.gold import Gold, allowed_labels
from spacy_dpr.text.conversation import Conversation, flatten
from spacy_dpr.text.transcript import by_character
from spacy_dpr.training.augmentation import Augmentation
from spacy_dpr.training.reader import EXCERPT_SIZE, endless_excerpts

#: Excerpts are drawn this many at a time, and grouped by length.
_POOL = 2048
#: A conversation of one utterance and up to this many characters is a lone line.
_LONE_LINE = 32
_CPU = torch.device("cpu")


class Arrays(NamedTuple):
    #: The fields of a `CharBatch`, and each slot's kind.
    rows: list[np.ndarray]
    kinds: np.ndarray
    #: For each slot: its allowed labels, or its row in the teacher's outputs.
    targets: np.ndarray
    #: The arguments of `Forest.build`, for gold.
    clauses: dict[str, Any] | None = None


def lone_lines(corpus: Sequence[Conversation]) -> list[Conversation]:
    """Return the short lines that stand alone, among which are the titles, menus and names.

    They are so few of a corpus's characters that training would seldom meet one by chance.
    """
    return [talk for talk in corpus if len(talk.utterances) == 1 and talk.size <= _LONE_LINE]


def _without_speakers(window: DocWindow) -> DocWindow:
    silent = np.zeros_like(window.transcript.speakers)
    return window._replace(transcript=replace(window.transcript, speakers=silent))


class Batcher:
    """Makes the batches that train a component."""

    def __init__(self, component: DroppedPronouns, *, seed: int) -> None:
        self._plan, self._rng = InferencePlan.of(component.model), random.Random(seed)
        self._causal_share = spec_of(component.model.get_ref("encoder")).causal_share
        self._labels, self._graph = component.labels, component.model.attrs["shape"]

    def _shuffled_groups(self, windows: list[DocWindow], budget: int) -> list[list[DocWindow]]:
        shuffled = self._rng.sample(windows, len(windows))
        groups = list(group_by_length(shuffled, budget, evenly=False))
        return self._rng.sample(groups, len(groups))

    def _arrays(self, batch: Batch, targets: list[np.ndarray]) -> Arrays:
        rows = [tensor.numpy() for tensor in batch.rows(_CPU, causal_share=self._causal_share)]
        return Arrays(rows, batch.slot_kinds(_CPU).numpy(), np.concatenate(targets))

    def gold(
        self, corpus: Sequence[Conversation], budget: int, augmentation: Augmentation
    ) -> Iterator[Arrays]:
        """Yield batches of a corpus with their allowed labels, augmented anew in each epoch."""
        stream = endless_excerpts(corpus, EXCERPT_SIZE, augmentation, self._rng, self._labels)
        while True:
            transcripts, allowed = {}, {}
            for index, excerpt in enumerate(islice(stream, min(_POOL, len(corpus)))):
                text, marks = flatten(excerpt)
                transcripts[index] = by_character(text)
                allowed[index] = allowed_labels(
                    Gold(marks, excerpt.supervision), transcripts[index].offsets, self._labels
                )
            for group in self._shuffled_groups(self._plan.windows(transcripts), budget):
                batch = Batch([], group)
                ranges = zip(group, batch.slot_ranges, strict=True)
                arrays = self._arrays(batch, [allowed[it.doc][slots] for it, slots in ranges])
                clauses = batch.clauses(
                    labels=self._labels, chains=self._graph.chains, refine=self._graph.refine
                )
                yield arrays._replace(clauses=clauses)

    def taught(
        self, texts: Sequence[str], starts: np.ndarray, budget: int, no_speakers: float
    ) -> Iterator[Arrays]:
        """Yield batches of texts with their slots' rows, given the row of each text's first."""
        windows = self._plan.windows(dict(enumerate(map(by_character, texts))))
        while True:
            for group in self._shuffled_groups(windows, budget):
                varied = [
                    _without_speakers(window) if self._rng.random() < no_speakers else window
                    for window in group
                ]
                batch = Batch([], varied)
                ranges = zip(group, batch.slot_ranges, strict=True)
                rows = [starts[it.doc] + np.arange(at.start, at.stop) for it, at in ranges]
                yield self._arrays(batch, rows)
