"""Mirrors `FastEncoder.forward`."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ..base import Rows, TurnEmbedding
from ..fast import HEADS, HIDDEN, OTHER_VOICE, FastEncoder, fading, neighbour_ids
from .layers import Layers
from .session import run_windows, session_of

_USUAL_LENGTH = 272
_INPUTS = {
    **dict.fromkeys(("trigrams", "pairs", "continues", "bias"), "float32"),
    **dict.fromkeys(("speakers", "changes", "slots"), "int64"),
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
def _fading(length: int) -> np.ndarray:
    return fading(length, torch.device("cpu")).numpy()


def _attention_bias(
    near: np.ndarray, speakers: np.ndarray, causal_turns: np.ndarray | None
) -> np.ndarray:
    bias = near[:, : len(speakers), : len(speakers)].copy()
    if speakers.any():
        voices = np.arange(speakers.max() + 1)[:, None]
        bias[2] += ((voices != speakers) * np.float32(OTHER_VOICE))[speakers]
        bias[3] += (((voices == speakers) & (voices > 0)) * np.float32(OTHER_VOICE))[speakers]
    if causal_turns is not None:
        bias += (causal_turns > causal_turns[:, None]) * np.float32(2 * HIDDEN)
    return bias


def encode(encoder: FastEncoder, rows: Rows, *, int8: bool) -> np.ndarray:
    near = _fading(max(rows.codes.shape[1], _USUAL_LENGTH))
    characters, pairs = (
        each.weight.detach().numpy() for each in (encoder.characters, encoder.pairs)
    )
    found = neighbour_ids(encoder.table[rows.codes], rows.codes)
    trigrams, hashes, continues = (each.numpy() for each in found)
    _, turns, speakers, changes, causal, _ = (each.numpy() for each in rows)

    def inputs(row: int, length: int) -> dict[str, Any]:
        own, shape = np.s_[row, :length], (1, length, -1)
        return {
            "trigrams": characters.take(trigrams[own], axis=0).reshape(shape),
            "pairs": pairs.take(hashes[own] % len(pairs), axis=0).reshape(shape),
            "continues": continues[own].astype(np.float32).reshape(shape),
            "bias": _attention_bias(near, speakers[own], turns[own] if causal[row] else None)[None],
            "speakers": np.minimum(speakers[own], TurnEmbedding.SPEAKERS),
            "changes": changes[own],
        }

    return run_windows(session_of(encoder, int8, _write), rows, inputs)
