"""Choosing a component's default threshold on development data."""

from collections.abc import Sequence

from spacy.language import Language

from ..inference.conversations import predict
from ..pipeline.loading import component_of
from ..pipeline.scoring import Comparison
from ..text.conversation import Conversation

THRESHOLDS = tuple(step / 100 for step in range(10, 91, 5))
#: Small development sets tie often, and the usual best is near this.
_USUAL = 0.3


def best_threshold(comparisons: Sequence[Comparison]) -> float:
    """Return the threshold with the best mean F. The predictions must reach down to the lowest."""

    def merit(threshold: float) -> tuple[float, float]:
        tallies = (comparison.above(threshold).tally() for comparison in comparisons)
        return sum(tally.f for tally in tallies), -abs(threshold - _USUAL)

    return max(THRESHOLDS, key=merit)


def tune_threshold(nlp: Language, gold: Sequence[Conversation]) -> float:
    """Return the threshold with the best F on the fully labelled conversations of `gold`."""
    complete = [conversation for conversation in gold if conversation.supervision == "complete"]
    with component_of(nlp).using(threshold=THRESHOLDS[0]):
        return best_threshold([Comparison.of(complete, predict(nlp, complete))])
