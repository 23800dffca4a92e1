"""The GCRF's causal marginals for a few turns, in numpy.

`GCRF` batches its sweeps, which for one short message costs five times the arithmetic.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..graph import OPEN, SKIPPED
from .gcrf import GCRF


class _Link(NamedTuple):
    node: int
    role: int
    turn: int
    #: [labels] The weight of the link alone, and of it with the chain before it.
    own: np.ndarray
    forward: np.ndarray


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def turn_marginals(
    gcrf: GCRF,
    emissions: np.ndarray,
    message: np.ndarray | None,
    *,
    lengths: np.ndarray,
    roles: np.ndarray,
    causal_turns: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return [nodes, labels] marginals of one graph, and the message for the turns after it.

    message: [labels] The forward weights of the vertical chain's last link so far, if it has one.
    The other arguments are those of `Forest.build`.
    """
    horizontal, vertical = (
        np.exp(matrix.detach().numpy(), dtype=float) for matrix in (gcrf.horizontal, gcrf.vertical)
    )
    inside, tails = np.exp(emissions, dtype=float), np.ones(emissions.shape)
    clauses = list(pairwise([0, *lengths.cumsum().tolist()]))
    links: list[_Link] = []
    for clause, (first, end) in enumerate(clauses):
        for node in range(end - 2, first - 1, -1):
            tails[node] = _normalized(horizontal @ inside[node + 1])
            inside[node] *= tails[node]
        if first < end and causal_turns is not None and (role := roles[clause]) != SKIPPED:
            own = inside[first] if role == OPEN else np.eye(len(vertical))[role]
            message = _normalized(own if message is None else own * (message @ vertical))
            links.append(_Link(first, role, causal_turns[clause], own, message))

    marginals = inside.copy()
    later = np.ones(len(vertical))
    for link, following in zip(links[::-1], [None, *links[:0:-1]], strict=False):
        if following and following.turn == link.turn:
            later = _normalized(vertical @ (following.own * later))
        else:
            later = np.ones(len(vertical))
        if link.role == OPEN:
            marginals[link.node] = link.forward * later
    for first, end in clauses:
        for node in range(first + 1, end):
            marginals[node] *= _normalized(marginals[node - 1] / tails[node - 1]) @ horizontal
    return marginals / marginals.sum(1, keepdims=True), message
