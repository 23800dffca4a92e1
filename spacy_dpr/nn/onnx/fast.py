"""Mirrors `FastEncoder.forward`."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ..base import MASKED_LOGIT, CharBatch, TurnEmbedding
from ..fast import (
    HEADS,
    OTHER_SPEAKER_HEAD,
    SAME_SPEAKER_HEAD,
    SPEAKER_PENALTY,
    FastEncoder,
    alibi_bias,
    neighbour_ids,
)
from .layers import Layers
from .session import run_windows, session_of

_USUAL_LENGTH = 272
_INPUTS = {
    **dict.fromkeys(("trigrams", "pairs", "continues"), ("float32", 3)),
    "bias": ("float32", 4),
    **dict.fromkeys(("speakers", "changes", "slots"), ("int64", 1)),
}


def _block(graph: Layers, states: str, block: Any) -> str:
    normed, width = graph.norm(states, block.attention_norm), block.projection.in_features
    before = graph("Mul", graph("Pad", normed, [0, 1, 0, 0, -1, 0]), block.neighbours[0])
    after = graph("Mul", graph("Pad", normed, [0, -1, 0, 0, 1, 0]), block.neighbours[1])
    mixed = graph("Sum", normed, before, graph("Mul", after, "continues"))
    attended = graph.attend(
        graph.linear(mixed, block.projection), width=width, heads=HEADS, bias="bias"
    )
    states = graph("Add", states, graph.linear(attended, block.attention_output))
    norm, wider, _, narrower = block.feed_forward
    hidden = graph("Relu", graph.linear(graph.norm(states, norm), wider))
    return graph("Add", states, graph.linear(hidden, narrower))


def _write(encoder: FastEncoder, int8: bool) -> bytes:
    graph = Layers(int8=int8)
    local = graph.linear(graph("Concat", "trigrams", "pairs", axis=2), encoder.local)
    states = graph(
        "Sum",
        graph("Slice", "trigrams", [0], [encoder.local.out_features], [2]),
        graph("Gelu", local),
        graph("Gather", encoder.turns.speakers.weight, "speakers"),
        graph("Gather", encoder.turns.changes.weight, "changes"),
    )
    for block in encoder.blocks:
        states = _block(graph, states, block)
    return graph.model(_INPUTS, graph.norm(graph("Gather", states, "slots", axis=1), encoder.norm))


@lru_cache(maxsize=4)
def _alibi_bias(length: int) -> np.ndarray:
    return alibi_bias(length, torch.device("cpu")).numpy()


def _attention_bias(
    near: np.ndarray, speakers: np.ndarray, causal_turns: np.ndarray | None
) -> np.ndarray:
    bias = near[:, : len(speakers), : len(speakers)].copy()
    if speakers.any():
        numbers = np.arange(speakers.max() + 1)[:, None]
        bias[SAME_SPEAKER_HEAD] += ((numbers != speakers) * np.float32(SPEAKER_PENALTY))[speakers]
        bias[OTHER_SPEAKER_HEAD] += (
            ((numbers == speakers) & (numbers > 0)) * np.float32(SPEAKER_PENALTY)
        )[speakers]
    if causal_turns is not None:
        bias += (causal_turns > causal_turns[:, None]) * np.float32(2 * MASKED_LOGIT)
    return bias


def encode(encoder: FastEncoder, rows: CharBatch, *, int8: bool) -> np.ndarray:
    near = _alibi_bias(max(rows.codes.shape[1], _USUAL_LENGTH))
    characters, pairs = (
        table.weight.detach().numpy() for table in (encoder.characters, encoder.pairs)
    )
    neighbours = neighbour_ids(encoder.table[rows.codes], rows.codes)
    trigrams, hashes, continues = (tensor.numpy() for tensor in neighbours)
    _, turns, speakers, changes, causal, _ = (tensor.numpy() for tensor in rows)

    def inputs(row: int, length: int) -> dict[str, Any]:
        window, shape = np.s_[row, :length], (1, length, -1)
        return {
            "trigrams": characters.take(trigrams[window], axis=0).reshape(shape),
            "pairs": pairs.take(hashes[window] % len(pairs), axis=0).reshape(shape),
            "continues": continues[window].astype(np.float32).reshape(shape),
            "bias": _attention_bias(near, speakers[window], turns[window] if causal[row] else None)[
                None
            ],
            "speakers": np.minimum(speakers[window], TurnEmbedding.SPEAKERS),
            "changes": changes[window],
        }

    return run_windows(session_of(encoder, int8, _write), rows, inputs)
