"""A batch of GCRF graphs, indexed so that each sweep is a few tensor operations a step."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from ..graph import OPEN, SKIPPED

_FIELDS_IN_0_1 = {
    "hears_next": "backward_mask",
    "present": "link_mask",
    "attached": "on_vertical",
    "place": "vertical_index",
}


@dataclass(frozen=True)
class Forest:
    """The indices of a batch of graphs.

    Clauses are sorted longest first, so step `j` along them covers the first `sizes[j]`.
    """

    sizes: list[int]
    #: [nodes] The nodes step by step, and each node's index in that order.
    packed: Tensor
    unpacked: Tensor
    #: [clauses] The clause's graph; whether its first node is on the vertical chain, and where.
    graph: Tensor
    on_vertical: Tensor
    vertical_index: Tensor
    #: [graphs, chain] The clause at each link; its observed label or -1; False for padding.
    links: Tensor
    observed: Tensor
    link_mask: Tensor
    #: [graphs, chain] Whether the next link informs this one.
    backward_mask: Tensor

    def __setstate__(self, state: dict[str, object]) -> None:
        """Unpickle, with the fields of release 0.1 under their new names."""
        self.__dict__.update({_FIELDS_IN_0_1.get(name, name): state[name] for name in state})

    @classmethod
    def build(
        cls,
        *,
        lengths: ArrayLike,
        roles: ArrayLike,
        clause_counts: ArrayLike,
        causal_turns: ArrayLike | None = None,
        device: torch.device | str = "cpu",
    ) -> "Forest":
        """Index graphs whose nodes are numbered clause by clause, graph by graph.

        lengths: [clauses] Nodes in each clause. Empty clauses are ignored.
        roles: [clauses] `OPEN`, `SKIPPED`, or the label of an observed node that takes the
            clause's place on the vertical chain.
        clause_counts: [graphs] Clauses in each graph.
        causal_turns: [clauses] If given, marginals and best paths treat each turn as the
            last of its graph.
        """
        length, role, counts = (
            np.asarray(values, dtype=np.int64) for values in (lengths, roles, clause_counts)
        )
        if not len(length) == len(role) == counts.sum():
            raise ValueError(
                f"expected {counts.sum()} lengths and roles, got {len(length)} and {len(role)}"
            )
        kept = length > 0
        graph = np.arange(len(counts)).repeat(counts)[kept]
        turn = np.zeros_like(graph) if causal_turns is None else np.asarray(causal_turns)[kept]
        length, role = length[kept], role[kept]

        order = np.argsort(-length, kind="stable")
        steps = np.arange(length.max(initial=1))[:, None]
        inside = steps < length[order]
        packed = ((length.cumsum() - length)[order] + steps)[inside]

        linked = role != SKIPPED
        link_counts = np.bincount(graph[linked], minlength=len(counts))
        link_mask = np.arange(link_counts.max(initial=1)) < link_counts[:, None]

        def along_chains(values: np.ndarray, padding: int) -> np.ndarray:
            grid = np.full(link_mask.shape, padding)
            grid[link_mask] = values[linked]
            return grid

        vertical_index = np.zeros_like(graph)
        vertical_index[linked] = np.flatnonzero(link_mask)
        turns = along_chains(turn, -1)
        backward_mask = np.zeros_like(link_mask)
        backward_mask[:, :-1] = link_mask[:, 1:] & (turns[:, 1:] == turns[:, :-1])
        arrays = {
            "packed": packed,
            "unpacked": np.argsort(packed),
            "graph": graph[order],
            "on_vertical": role[order] == OPEN,
            "vertical_index": vertical_index[order],
            "links": along_chains(np.argsort(order), 0),
            "observed": along_chains(role, OPEN),
            "link_mask": link_mask,
            "backward_mask": backward_mask,
        }
        tensors = {name: torch.as_tensor(array, device=device) for name, array in arrays.items()}
        return cls(sizes=inside.sum(1).tolist(), **tensors)
