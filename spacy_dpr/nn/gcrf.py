"""The general CRF of Yang et al. (2020), with exact, batched inference.

Each clause is a horizontal chain, and a vertical chain joins the clauses' first nodes. That is a
forest, so one sweep from the leaves gives the partition function and one back gives the marginals.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import MASKED_LOGIT
from .forest import Forest

#: Takes scores [..., from] across one edge to scores [..., to].
Step = Callable[[Tensor], Tensor]


def _sum_step(transitions: Tensor) -> Step:
    """Log-sum-exp across an edge, as a matrix product."""
    shift = transitions.detach().max()
    weights = (transitions - shift).exp()
    tiny = torch.finfo(weights.dtype).tiny

    def step(scores: Tensor) -> Tensor:
        peak = scores.detach().amax(-1, keepdim=True)
        return ((scores - peak).exp() @ weights).clamp_min(tiny).log() + (peak + shift)

    return step


def _max_step(transitions: Tensor) -> Step:
    return lambda scores: (scores[..., :, None] + transitions).amax(-2)


class _Sweep(NamedTuple):
    #: For each step along the clauses: the score of a node and all after it, and what the
    #: nodes after it add to that.
    inside: list[Tensor]
    tails: list[Tensor]
    #: For each link of the vertical chain: its own score, and the score of it and all before it.
    links: list[Tensor]
    forward: list[Tensor]


class GCRF(nn.Module):
    """Scores the labels of a `Forest`'s nodes.

    `emissions` is [nodes, labels]. `allowed` is a boolean mask of that shape, with at least one
    label a node. A transition matrix is indexed [earlier label, later label].
    """

    def __init__(self, n_labels: int) -> None:
        super().__init__()
        self.horizontal = nn.Parameter(torch.zeros(n_labels, n_labels))
        self.vertical = nn.Parameter(torch.zeros(n_labels, n_labels))

    def log_partition(
        self, emissions: Tensor, forest: Forest, *, allowed: Tensor | None = None
    ) -> Tensor:
        """Return [graphs]: the log of the summed weight of every allowed labelling."""
        emissions = self._masked(emissions, forest, allowed)
        leading = emissions.shape[:-2]
        total = emissions.new_zeros(*leading, len(forest.link_mask))
        if not len(forest.packed):
            return total
        sweep = self._sweep(emissions, forest, _sum_step)
        alone = sweep.inside[0].logsumexp(-1).masked_fill(forest.on_vertical, 0.0)
        chains = sweep.forward[-1].logsumexp(-1).masked_fill(~forest.link_mask[:, 0], 0.0)
        return total.index_add(-1, forest.graph, alone) + chains

    def log_likelihood(self, emissions: Tensor, forest: Forest, *, allowed: Tensor) -> Tensor:
        """Return [graphs]: the log probability that every node's label is an allowed one."""
        both = torch.stack([self._masked(emissions, forest, allowed), emissions])
        gold, everything = self.log_partition(both, forest)
        return gold - everything

    def log_marginals(
        self, emissions: Tensor, forest: Forest, *, allowed: Tensor | None = None
    ) -> Tensor:
        """Return [nodes, labels]: the log probability of each label at each node."""
        emissions = self._masked(emissions, forest, allowed)
        if not len(forest.packed):
            return emissions
        sweep = self._sweep(emissions, forest, _sum_step)

        back = _sum_step(self.vertical.T)
        later = torch.zeros_like(sweep.forward[-1])
        chain = [sweep.forward[-1]]
        for link in reversed(range(len(sweep.links) - 1)):
            later = back(later + sweep.links[link + 1]) * forest.backward_mask[:, link, None]
            chain.append(sweep.forward[link] + later)
        on_chain = torch.stack(chain[::-1], dim=1).flatten(0, 1)[forest.vertical_index]

        onward = _sum_step(self.horizontal)
        steps = [
            torch.where(forest.on_vertical[:, None], on_chain, sweep.inside[0]).log_softmax(-1)
        ]
        for inside, tail in zip(sweep.inside[1:], sweep.tails, strict=True):
            steps.append(onward(steps[-1][: len(tail)] - tail) + inside)
        return torch.cat(steps)[forest.unpacked].log_softmax(-1)

    def best_path(
        self, emissions: Tensor, forest: Forest, *, allowed: Tensor | None = None
    ) -> Tensor:
        """Return [nodes]: the labels of the most probable labelling."""
        emissions = self._masked(emissions, forest, allowed)
        if not len(forest.packed):
            return forest.packed
        sweep = self._sweep(emissions, forest, _max_step)

        chain = [sweep.forward[-1].argmax(-1)]
        for link in reversed(range(len(sweep.links) - 1)):
            later = self.vertical.T[chain[-1]] * forest.backward_mask[:, link, None]
            chain.append((sweep.forward[link] + later).argmax(-1))
        on_chain = torch.stack(chain[::-1], dim=1).flatten()[forest.vertical_index]

        steps = [torch.where(forest.on_vertical, on_chain, sweep.inside[0].argmax(-1))]
        for inside in sweep.inside[1:]:
            steps.append((self.horizontal[steps[-1][: len(inside)]] + inside).argmax(-1))
        return torch.cat(steps)[forest.unpacked]

    def _masked(self, emissions: Tensor, forest: Forest, allowed: Tensor | None) -> Tensor:
        shape = (len(forest.packed), len(self.horizontal))
        if emissions.shape[-2:] != shape:
            raise ValueError(f"expected emissions of shape {shape}, got {tuple(emissions.shape)}")
        if allowed is None:
            return emissions
        if allowed.shape != shape or allowed.dtype != torch.bool:
            raise ValueError(
                f"expected a boolean mask of shape {shape}, "
                f"got {allowed.dtype} of shape {tuple(allowed.shape)}"
            )
        return emissions.masked_fill(~allowed, MASKED_LOGIT)

    def _sweep(
        self, emissions: Tensor, forest: Forest, make_step: Callable[[Tensor], Step]
    ) -> _Sweep:
        """Sweep each clause right to left, then the vertical chain top to bottom."""
        leftward = make_step(self.horizontal.T)
        columns = emissions.index_select(-2, forest.packed).split(forest.sizes, dim=-2)
        inside, tails = [columns[-1]], []
        for column in reversed(columns[:-1]):
            tails.append(leftward(inside[-1]))
            ended = column.shape[-2] - tails[-1].shape[-2]
            inside.append(column + functional.pad(tails[-1], (0, 0, 0, ended)))

        labels = torch.arange(emissions.shape[-1], device=emissions.device)
        observed = forest.observed[..., None]
        clamped = (labels != observed).to(emissions.dtype) * MASKED_LOGIT
        links = torch.where(observed >= 0, clamped, inside[-1][..., forest.links, :]).unbind(-2)

        downward = make_step(self.vertical)
        forward = [links[0]]
        for link, link_mask in zip(links[1:], forest.link_mask.T[1:, :, None], strict=True):
            forward.append(torch.where(link_mask, downward(forward[-1]) + link, forward[-1]))
        return _Sweep(inside[::-1], tails[::-1], list(links), forward)
