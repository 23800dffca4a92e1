"""Mirrors `FastEncoder.forward`."""

from collections.abc import Callable, Sequence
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


#: What a block keeps of earlier turns: its last normalized state, and all its keys and values.
_KEPT = ("last", "keys", "values")


def _block(graph: Layers, states: str, block: Any, past: Sequence[str]) -> tuple[str, list[str]]:
    """Return the new states, and what `past` becomes. It is empty, or names the `_KEPT` inputs."""
    normed, width = graph.norm(states, block.attention_norm), block.projection.in_features
    if past:
        shifted = graph("Slice", graph("Concat", past[0], normed, axis=1), [0], [-1], [1])
    else:
        shifted = graph("Pad", normed, [0, 1, 0, 0, -1, 0])
    before = graph("Mul", shifted, block.neighbours[0])
    after = graph("Mul", graph("Pad", normed, [0, -1, 0, 0, 1, 0]), block.neighbours[1])
    mixed = graph("Sum", normed, before, graph("Mul", after, "continues"))
    parts, kept = graph.thirds(graph.linear(mixed, block.projection), width), []
    if past:
        parts[1:] = [graph("Concat", past[at], parts[at], axis=1) for at in (1, 2)]
        kept = [graph("Gather", normed, [-1], axis=1), *parts[1:]]
    attended = graph.attend(parts, heads=HEADS, bias="bias")
    states = graph("Add", states, graph.linear(attended, block.attention_output))
    norm, wider, _, narrower = block.feed_forward
    hidden = graph("Relu", graph.linear(graph.norm(states, norm), wider))
    return graph("Add", states, graph.linear(hidden, narrower)), kept


def _write(encoder: FastEncoder, int8: bool, cached: Sequence[str] = ()) -> bytes:
    graph = Layers(int8=int8)
    local = graph.linear(graph("Concat", "trigrams", "pairs", axis=2), encoder.local)
    states = graph(
        "Sum",
        graph("Slice", "trigrams", [0], [encoder.local.out_features], [2]),
        graph("Gelu", local),
        graph("Gather", encoder.turns.speakers.weight, "speakers"),
        graph("Gather", encoder.turns.changes.weight, "changes"),
    )
    inputs, outputs = dict(_INPUTS), []
    for number, block in enumerate(encoder.blocks):
        past = [f"{name}{number}" for name in cached]
        states, kept = _block(graph, states, block, past)
        inputs |= dict.fromkeys(past, ("float32", 3))
        outputs += kept
    vectors = graph.norm(graph("Gather", states, "slots", axis=1), encoder.norm)
    return graph.model(inputs, vectors, *outputs)


def _write_cached(encoder: FastEncoder, int8: bool) -> bytes:
    return _write(encoder, int8, _KEPT)


@lru_cache(maxsize=4)
def _alibi_bias(length: int) -> np.ndarray:
    return alibi_bias(length, torch.device("cpu")).numpy()


def _attention_bias(
    near: np.ndarray, speakers: np.ndarray, causal_turns: np.ndarray | None, start: int
) -> np.ndarray:
    """Return [heads, queries, keys] for the queries from `start` on."""
    bias, asking = near[:, start : len(speakers), : len(speakers)].copy(), speakers[start:]
    if speakers.any():
        numbers = np.arange(speakers.max() + 1)[:, None]
        bias[SAME_SPEAKER_HEAD] += ((numbers != speakers) * np.float32(SPEAKER_PENALTY))[asking]
        bias[OTHER_SPEAKER_HEAD] += (
            ((numbers == speakers) & (numbers > 0)) * np.float32(SPEAKER_PENALTY)
        )[asking]
    if causal_turns is not None:
        bias += (causal_turns > causal_turns[start:, None]) * np.float32(2 * MASKED_LOGIT)
    return bias


def _input_maker(encoder: FastEncoder, rows: CharBatch) -> Callable[..., dict[str, Any]]:
    """Return a function from a row, its length and its first new position to its inputs."""
    near = _alibi_bias(max(rows.codes.shape[1], _USUAL_LENGTH))
    characters, pairs = (
        table.weight.detach().numpy() for table in (encoder.characters, encoder.pairs)
    )
    neighbours = neighbour_ids(encoder.table[rows.codes], rows.codes)
    trigrams, hashes, continues = (tensor.numpy() for tensor in neighbours)
    _, turns, speakers, changes, causal, _ = (tensor.numpy() for tensor in rows)

    def inputs(row: int, length: int, start: int = 0) -> dict[str, Any]:
        window, new, shape = np.s_[row, :length], np.s_[row, start:length], (1, length - start, -1)
        hiding = turns[window] if causal[row] else None
        return {
            "trigrams": characters.take(trigrams[new], axis=0).reshape(shape),
            "pairs": pairs.take(hashes[new] % len(pairs), axis=0).reshape(shape),
            "continues": continues[new].astype(np.float32).reshape(shape),
            "bias": _attention_bias(near, speakers[window], hiding, start)[None],
            "speakers": np.minimum(speakers[new], TurnEmbedding.SPEAKERS),
            "changes": changes[new],
        }

    return inputs


def encode(encoder: FastEncoder, rows: CharBatch, *, int8: bool) -> np.ndarray:
    return run_windows(session_of(encoder, int8, _write), rows, _input_maker(encoder, rows))


class CachedSession:
    """Encodes a causal window turn by turn, given the keys and values of the turns before."""

    def __init__(self, encoder: FastEncoder) -> None:
        self._encoder, self._parameters = encoder, list(encoder.parameters())
        self._session, self._stamp = session_of(encoder, False, _write_cached), self._new_stamp()

    def _new_stamp(self) -> tuple[list[int], bytes]:
        # Thinc's optimizer bypasses torch's counters, but always moves the last parameter.
        last = self._parameters[-1].detach().numpy().tobytes()
        return [parameter._version for parameter in self._parameters], last

    def serves(self, encoder: FastEncoder) -> bool:
        """Tell whether the weights are unchanged. `session_of` is surer, but far slower."""
        return encoder is self._encoder and self._new_stamp() == self._stamp

    def encode(
        self, rows: CharBatch, past: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Encode the positions of one window that `past` does not cover, where its slots must lie.

        Return [slots, width], and the `past` for the next turn.
        """
        depth, width = (self._encoder.settings[name] for name in ("depth", "width"))
        past = past or [np.zeros((1, size, width), np.float32) for size in (1, 0, 0) * depth]
        start = past[1].shape[1]
        inputs = _input_maker(self._encoder, rows)(0, rows.codes.shape[1], start)
        names = (f"{name}{number}" for number in range(depth) for name in _KEPT)
        inputs |= dict(zip(names, past, strict=True), slots=rows.slots.numpy() - start)
        vectors, *kept = self._session.run(None, inputs)
        return vectors[0], kept
