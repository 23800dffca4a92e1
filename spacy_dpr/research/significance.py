"""A paired bootstrap over conversations."""

from collections.abc import Sequence

import numpy as np

from ..evaluation import f_scores
from ..scoring import Tally

_DRAWS = 2000


def resampled_scores(tallies: Sequence[Tally], times: np.ndarray) -> dict[str, np.ndarray]:
    """Return each F as [draws], given [draws, conversations]: how often each is drawn."""
    labels = sorted({label for tally in tallies for label in tally.by_label})
    scores = [[tally.place, *(tally.by_label.get(label) for label in labels)] for tally in tallies]
    counts = [
        [(each.tp, each.fp, each.fn) if each is not None else (0, 0, 0) for each in row]
        for row in scores
    ]
    totals = np.tensordot(times.astype(float), np.array(counts), 1)
    named = totals[:, 1:]
    support = named[..., 0] + named[..., 2]
    return {
        "dpr_weighted_f": (f_scores(named) * support).sum(1) / np.maximum(support.sum(1), 1),
        "dpr_f": f_scores(named.sum(1)),
        "dpr_place_f": f_scores(totals[:, 0]),
    }


def gain(system: Sequence[Tally], other: Sequence[Tally], key: str) -> tuple[float, float, float]:
    """Return how much better `system` is, and a 95% interval. Each has a tally a conversation."""
    count = len(system)
    drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)
    times = np.vstack([np.ones(count), drawn])
    gains = resampled_scores(system, times)[key] - resampled_scores(other, times)[key]
    low, high = np.quantile(gains[1:], [0.025, 0.975])
    return float(gains[0]), float(low), float(high)
