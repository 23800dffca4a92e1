"""Scoring against human labels, by mZPRT's conventions, with intervals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from spacy.scorer import PRFScore

from .dialogue import Conversation, Mark
from .labels import ABSTRACT

#: The bootstrap resamples runs of this many utterances, since a few long documents hold most text.
BLOCK = 20
THRESHOLDS = tuple(step / 100 for step in range(10, 91, 5))

Pairs = set[tuple[int, str]]


def f_scores(counts: np.ndarray) -> np.ndarray:
    """Take [..., 3] hits, false alarms and misses to F."""
    hits, false_alarms, misses = np.moveaxis(counts, -1, 0)
    return 2 * hits / np.maximum(2 * hits + false_alarms + misses, 1)


@dataclass(frozen=True)
class Comparison:
    """Gold and predicted marks, utterance by utterance."""

    lines: list[tuple[Sequence[Mark], Sequence[Mark]]]
    #: Score the pronouns that mZPRT has: `event` is 它, and other abstract labels are left out.
    concrete: bool = True

    @classmethod
    def of(cls, gold: Iterable[Conversation], predicted: Iterable[Conversation]) -> "Comparison":
        sides = (
            [line.marks for each in side for line in each.utterances] for side in (gold, predicted)
        )
        return cls(list(zip(*sides, strict=True)))

    def _pairs(self, marks: Iterable[Mark], threshold: float) -> Pairs:
        pairs = {(offset, label) for offset, label, score in marks if score >= threshold}
        if not self.concrete:
            return pairs
        renamed = ((offset, "它" if label == "event" else label) for offset, label in pairs)
        return {pair for pair in renamed if pair[1] not in ABSTRACT}

    def _counts(self, threshold: float, label: str | None) -> np.ndarray:
        """Return [utterances, 3]: hits, false alarms and misses."""
        counts = []
        for sides in self.lines:
            gold, found = (
                {pair for pair in self._pairs(marks, threshold) if label in (None, pair[1])}
                for marks in sides
            )
            counts.append((len(gold & found), len(found - gold), len(gold - found)))
        return np.array(counts)

    def score(self, threshold: float, label: str | None = None) -> PRFScore:
        hits, false_alarms, misses = self._counts(threshold, label).sum(0).tolist()
        return PRFScore(tp=hits, fp=false_alarms, fn=misses)

    def interval(self, threshold: float, label: str | None = None) -> tuple[float, float]:
        """Return the 95% bootstrap interval of F."""
        counts = self._counts(threshold, label)
        blocks = np.add.reduceat(counts, np.arange(0, len(counts), BLOCK))
        draws = np.random.default_rng(0).integers(len(blocks), size=(2000, len(blocks)))
        low, high = np.quantile(f_scores(blocks[draws].sum(1)), [0.025, 0.975])
        return float(low), float(high)

    def confusions(self, threshold: float) -> Counter[tuple[str, str]]:
        """Count (gold, predicted) labels where both have a mark."""
        counter: Counter[tuple[str, str]] = Counter()
        for gold, found in self.lines:
            named = dict(self._pairs(found, threshold))
            counter.update((label, named[at]) for at, label in self._pairs(gold, 0) if at in named)
        return counter


def best_threshold(comparisons: Sequence[Comparison]) -> float:
    """Return the threshold with the best mean F. The predictions must reach down to the lowest."""

    def merit(value: float) -> tuple[float, float]:
        # Small development sets tie often, and the usual best is near 0.3.
        return sum(each.score(value).fscore for each in comparisons), -abs(value - 0.3)

    return max(THRESHOLDS, key=merit)
