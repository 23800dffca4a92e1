"""From marginals to the pronouns that are reported."""

from collections.abc import Sequence

import numpy as np

from ..text.conversation import Mark
from ..text.transcript import Transcript

#: Non-maximum suppression: one label at two slots this near, in one clause, is one pronoun.
_NMS_DISTANCE = 5
#: Both are kept all the same if the weaker is this probable, as in <我>以为<我>说过了.
_KEEP_BOTH_SCORE = 0.7


def choose_marks(
    transcript: Transcript,
    slots: slice,
    marginals: np.ndarray,
    labels: Sequence[str],
    threshold: float,
) -> list[Mark]:
    """Return each slot's most probable label, where it reaches the threshold.

    marginals: [slots, 1 + labels], with "no pronoun" first.
    """
    named = marginals[:, 1:]
    # No label reaches the threshold where "no pronoun" leaves it too little.
    editable = transcript.editable[transcript.turns[transcript.slots[slots]]]
    possible = np.flatnonzero((marginals[:, 0] <= 1.001 - threshold) & editable)
    best, scores = named[possible].argmax(1), named[possible].max(1).astype(float)
    reached = (scores >= threshold) & (scores > 0)
    chosen, best, scores = possible[reached], best[reached], scores[reached]
    positions = transcript.slots[slots][chosen]
    clauses = transcript.clause_starts.searchsorted(positions, side="right")
    kept = np.ones(len(chosen), dtype=bool)
    for gap in range(1, _NMS_DISTANCE + 1):
        overlapping = positions[gap:] - positions[:-gap] <= _NMS_DISTANCE
        if not overlapping.any():
            break
        overlapping &= (best[gap:] == best[:-gap]) & (clauses[gap:] == clauses[:-gap])
        overlapping &= np.minimum(scores[gap:], scores[:-gap]) < _KEEP_BOTH_SCORE
        later_wins = scores[gap:] > scores[:-gap]
        kept[:-gap] &= ~(overlapping & later_wins)
        kept[gap:] &= ~(overlapping & ~later_wins)
    columns = (array[kept].tolist() for array in (transcript.offsets[slots][chosen], best, scores))
    return [Mark(at, labels[label], score) for at, label, score in zip(*columns, strict=True)]
