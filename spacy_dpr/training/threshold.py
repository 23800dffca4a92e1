"""Choosing a component's default threshold and certainty on development data."""

from collections.abc import Iterable, Sequence
from itertools import product

from spacy.language import Language

from ..inference.conversations import predict
from ..pipeline.decoding import Cutoffs
from ..pipeline.loading import component_of
from ..pipeline.scoring import Comparison, Tally
from ..text.conversation import Conversation

THRESHOLDS = tuple(step / 100 for step in range(10, 91, 5))
CERTAINTIES = (0.0, *(step / 100 for step in range(40, 99, 2)))
#: The share of pronouns at a real place that may name the wrong person.
MAX_WRONG = 0.12
#: Small development sets tie often, and the usual best is near this.
_USUAL = 0.3


def best_threshold(comparisons: Sequence[Comparison]) -> float:
    """Return the threshold with the best mean F. The predictions must reach down to the lowest."""

    def merit(threshold: float) -> tuple[float, float]:
        tallies = (comparison.above(threshold).tally() for comparison in comparisons)
        return sum(tally.f for tally in tallies), -abs(threshold - _USUAL)

    return max(THRESHOLDS, key=merit)


def best_cutoffs(comparison: Comparison, thresholds: Iterable[float], max_wrong: float) -> Cutoffs:
    """Return the cutoffs that find the most within the limit on wrong, or else come nearest it."""
    # Found and wrong depend on the marked places alone.
    marked = Comparison([line for line in comparison.lines if line[0]])

    def merit(cutoffs: tuple[float, float]) -> tuple[bool, float, float]:
        tally = marked.above(*cutoffs).tally()
        return tally.found > 0, -max(tally.wrong, max_wrong), tally.found

    return Cutoffs(*max(product(thresholds, CERTAINTIES), key=merit))


def compare_at_lowest(nlp: Language, gold: Sequence[Conversation]) -> Comparison:
    """Predict down to the lowest cutoffs on the fully labelled conversations."""
    complete = [conversation for conversation in gold if conversation.supervision == "complete"]
    with component_of(nlp).using(threshold=THRESHOLDS[0], certainty=0.0):
        return Comparison.of(complete, predict(nlp, complete))


def tune_threshold(nlp: Language, gold: Sequence[Conversation]) -> float:
    """Return the threshold with the best F."""
    return best_threshold([compare_at_lowest(nlp, gold)])


def tune_cutoffs(
    nlp: Language, gold: Sequence[Conversation], max_wrong: float
) -> tuple[Cutoffs, Tally]:
    """Return the defaults to store, and what they score.

    A lower threshold always finds more, so none below that of the best F is tried.
    """
    comparison = compare_at_lowest(nlp, gold)
    lowest = best_threshold([comparison])
    thresholds = [threshold for threshold in THRESHOLDS if threshold >= lowest]
    cutoffs = best_cutoffs(comparison, thresholds, max_wrong)
    return cutoffs, comparison.above(cutoffs.threshold or 0.0, cutoffs.certainty).tally()
