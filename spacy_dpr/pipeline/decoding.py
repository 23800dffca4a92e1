"""From marginals to the pronouns that are reported."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..text.conversation import Mark
from ..text.labels import person_of
from ..text.transcript import Ints, Transcript

#: Non-maximum suppression: one label at two slots this near, in one clause, is one pronoun.
_NMS_DISTANCE = 5
#: Both are kept all the same if the weaker is this probable, as in <我>以为<我>说过了.
_KEEP_BOTH_SCORE = 0.7
#: A place whose person is uncertain is kept as unsure if some pronoun is this probable there.
_LIKELY = 0.5
_ALTERNATIVES = 3


class Cutoffs(NamedTuple):
    """What a pronoun must reach to be reported. With no threshold, it must be on the best path."""

    threshold: float | None
    certainty: float = 0.0


@cache
def _same_person(labels: tuple[str, ...]) -> np.ndarray:
    """Return [labels, labels]: whether two labels name one person."""
    persons = np.array(list(map(person_of, labels)))
    return persons[:, None] == persons


def _unsuppressed(
    transcript: Transcript, positions: Ints, best: Ints, scores: np.ndarray
) -> np.ndarray:
    """Return a mask of the candidates that no likelier neighbour with their label suppresses."""
    clauses = transcript.clause_starts.searchsorted(positions, side="right")
    kept = np.ones(len(positions), dtype=bool)
    for gap in range(1, _NMS_DISTANCE + 1):
        overlapping = positions[gap:] - positions[:-gap] <= _NMS_DISTANCE
        if not overlapping.any():
            break
        overlapping &= (best[gap:] == best[:-gap]) & (clauses[gap:] == clauses[:-gap])
        overlapping &= np.minimum(scores[gap:], scores[:-gap]) < _KEEP_BOTH_SCORE
        later_wins = scores[gap:] > scores[:-gap]
        kept[:-gap] &= ~(overlapping & later_wins)
        kept[gap:] &= ~(overlapping & ~later_wins)
    return kept


def choose_marks(
    transcript: Transcript,
    slots: slice,
    output: np.ndarray,
    labels: tuple[str, ...],
    cutoffs: Cutoffs,
) -> list[Mark]:
    """Return each slot's best label where it reaches the cutoffs, and the unsure places.

    output: [slots, 1 + labels] marginals, with "no pronoun" first. With no threshold, one more
        column holds the best path's labels.
    """
    positions, threshold = transcript.slots[slots], cutoffs.threshold or 0.0
    if cutoffs.threshold is None:
        possible = output[:, -1] > 0
    else:
        # Nothing reaches the threshold where "no pronoun" leaves it too little.
        possible = output[:, 0] <= 1.001 - min(threshold, _LIKELY)
    editable = transcript.editable[transcript.turns[positions]] & ~transcript.frozen[slots]
    rows = np.flatnonzero(possible & editable)
    if not len(rows):
        return []
    named = output[rows, 1 : 1 + len(labels)].astype(float)
    best = output[rows, -1].astype(int) - 1 if cutoffs.threshold is None else named.argmax(1)
    scores, dropped = named[np.arange(len(rows)), best], named.sum(1)
    certainties = (named * _same_person(labels)[best]).sum(1) / dropped.clip(min=1e-300)

    unsure = certainties < cutoffs.certainty
    # Unsure candidates suppress their neighbours too, so a higher certainty never adds a pronoun.
    kept = np.flatnonzero((scores > 0) & ((scores >= threshold) | unsure))
    kept = kept[_unsuppressed(transcript, positions[rows[kept]], best[kept], scores[kept])]
    kept = kept[~unsure[kept] | (dropped[kept] >= _LIKELY)]

    ranked = np.argsort(-named[kept], axis=1, kind="stable")[:, :_ALTERNATIVES]
    shares = np.take_along_axis(named[kept], ranked, axis=1).tolist()
    alternatives = [
        tuple((labels[label], share) for label, share in zip(*pair, strict=True))
        for pair in zip(ranked.tolist(), shares, strict=True)
    ]
    return list(
        map(
            Mark,
            transcript.offsets[slots][rows[kept]].tolist(),
            [labels[label] for label in best[kept].tolist()],
            scores[kept].tolist(),
            certainties[kept].tolist(),
            alternatives,
            unsure[kept].tolist(),
        )
    )
