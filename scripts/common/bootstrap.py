"""Bootstrap intervals of F, alone and paired."""

from collections.abc import Sequence

import numpy as np

from spacy_dpr.pipeline.scoring import Comparison, Tally

_DRAWS = 2000
#: `interval` resamples runs of this many utterances, since a few long documents hold most text.
_BLOCK = 20


def _f_scores(counts: np.ndarray) -> np.ndarray:
    """Take [..., 3] hits, false alarms and misses to F. It is `PRFScore.fscore` for arrays."""
    hits, false_alarms, misses = np.moveaxis(counts, -1, 0)
    return 2 * hits / np.maximum(2 * hits + false_alarms + misses, 1)


def _draws(count: int) -> np.ndarray:
    """Return [draws, count]: how often each unit is drawn."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)


def resampled_scores(tallies: Sequence[Tally], times: np.ndarray) -> dict[str, np.ndarray]:
    """Return each F as [draws], given [draws, conversations]: how often each is drawn."""
    labels = sorted({label for tally in tallies for label in tally.by_label})
    scores = [[tally.place, *(tally.by_label.get(label) for label in labels)] for tally in tallies]
    counts = [
        [(score.tp, score.fp, score.fn) if score is not None else (0, 0, 0) for score in row]
        for row in scores
    ]
    totals = np.tensordot(times.astype(float), np.array(counts), 1)
    named = totals[:, 1:]
    support = named[..., 0] + named[..., 2]
    return {
        "dpr_weighted_f": (_f_scores(named) * support).sum(1) / np.maximum(support.sum(1), 1),
        "dpr_f": _f_scores(named.sum(1)),
        "dpr_place_f": _f_scores(totals[:, 0]),
    }


def gain(
    system: Sequence[Sequence[Tally]], other: Sequence[Sequence[Tally]], key: str
) -> tuple[float, float, float]:
    """Return how much better `system` is in the mean over its runs, and a 95% interval.

    Each run has a tally a conversation.
    """
    count = len(system[0])
    times = np.vstack([np.ones(count), _draws(count)])
    ours, theirs = (
        np.mean([resampled_scores(run, times)[key] for run in runs], axis=0)
        for runs in (system, other)
    )
    low, high = np.quantile((ours - theirs)[1:], [0.025, 0.975])
    return float(ours[0] - theirs[0]), float(low), float(high)


def interval(comparison: Comparison) -> tuple[float, float]:
    """Return the 95% interval of micro F."""
    starts = range(0, len(comparison.lines), _BLOCK)
    tallies = [Comparison(comparison.lines[start : start + _BLOCK]).tally() for start in starts]
    scores = resampled_scores(tallies, _draws(len(tallies)))["dpr_f"]
    low, high = np.quantile(scores, [0.025, 0.975])
    return float(low), float(high)
