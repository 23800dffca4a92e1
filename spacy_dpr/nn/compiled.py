"""A `FastEncoder` in ONNX Runtime, for prediction on a CPU.

Each window is run alone, on one thread. It needs no padding and stays in the core's cache, and
its int8 scales cannot depend on what else is in the batch.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from .base import Rows, TurnEmbedding
from .fast import HEADS, HIDDEN, OTHER_VOICE, FastEncoder, fading, neighbour_ids
from .onnx_graph import Graph

# Weights keep to seven bits, since a CPU with no VNNI instructions saturates on eight.
_LARGEST_WEIGHT = 63
_USUAL_LENGTH = 272
_INPUTS = {
    **dict.fromkeys(("trigrams", "pairs", "continues", "bias"), "float32"),
    **dict.fromkeys(("speakers", "changes", "slots"), "int64"),
}


class _Network(Graph):
    """Mirrors `FastEncoder.forward` for one window. States are [1, positions, width]."""

    def __init__(self, *, int8: bool) -> None:
        super().__init__()
        self._int8 = int8

    def linear(self, states: str, layer: nn.Linear) -> str:
        weight, bias = layer.weight.detach().numpy().T, layer.bias
        if not self._int8:
            return self("Add", self("MatMul", states, weight), bias)
        scales = np.maximum(np.abs(weight).max(0), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(weight / scales).astype(np.int8)
        return self("com.microsoft:DynamicQuantizeMatMul", states, rounded, scales, "", bias)

    def norm(self, states: str, layer: nn.LayerNorm) -> str:
        return self("LayerNormalization", states, layer.weight, layer.bias, epsilon=layer.eps)

    def block(self, states: str, block: Any) -> str:
        normed, width = self.norm(states, block.attention_norm), block.projection.in_features
        before = self("Mul", self("Pad", normed, [0, 1, 0, 0, -1, 0]), block.neighbours[0])
        after = self("Mul", self("Pad", normed, [0, -1, 0, 0, 1, 0]), block.neighbours[1])
        mixed = self("Sum", normed, before, self("Mul", after, "continues"))
        projected = self.linear(mixed, block.projection)
        parts = [self("Slice", projected, [at * width], [(at + 1) * width], [2]) for at in range(3)]
        attended = self("com.microsoft:MultiHeadAttention", *parts, "", "", "bias", num_heads=HEADS)
        states = self("Add", states, self.linear(attended, block.attention_output))
        norm, wider, _, narrower = block.feed_forward
        hidden = self("Relu", self.linear(self.norm(states, norm), wider))
        return self("Add", states, self.linear(hidden, narrower))

    def encode(self, encoder: FastEncoder) -> str:
        local = self.linear(self("Concat", "trigrams", "pairs", axis=2), encoder.local)
        states = self(
            "Sum",
            self("Slice", "trigrams", [0], [encoder.local.out_features], [2]),
            self("Gelu", local),
            self("Gather", encoder.turns.speakers.weight, "speakers"),
            self("Gather", encoder.turns.changes.weight, "changes"),
        )
        for block in encoder.blocks:
            states = self.block(states, block)
        return self.norm(self("Gather", states, "slots", axis=1), encoder.norm)


def _new_session(encoder: FastEncoder, int8: bool) -> Any:
    # ONNX Runtime reports its use to Microsoft unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    network, options = _Network(int8=int8), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    model = network.model(_INPUTS, network.encode(encoder))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class _Window(NamedTuple):
    """One row of `Rows`, without its padding."""

    #: [positions, 3] and [positions, 2], from `neighbour_ids`.
    trigrams: np.ndarray
    hashes: np.ndarray
    continues: np.ndarray
    turns: np.ndarray
    speakers: np.ndarray
    changes: np.ndarray
    slots: np.ndarray
    causal: bool


def _windows(encoder: FastEncoder, rows: Rows) -> list[_Window]:
    found = neighbour_ids(encoder.table[rows.codes], rows.codes)
    grids = [grid.numpy() for grid in (*found, rows.turns, rows.speakers, rows.changes)]
    n_rows, longest = rows.codes.shape
    slots = rows.slots.numpy()
    firsts, places = slots.searchsorted(np.arange(n_rows + 1) * longest), slots % longest
    shapes = zip((rows.codes > 0).sum(1).tolist(), rows.causal.tolist(), strict=True)
    return [
        _Window._make(
            [*(grid[row, :length] for grid in grids), places[firsts[row] : firsts[row + 1]], causal]
        )
        for row, (length, causal) in enumerate(shapes)
    ]


@lru_cache(maxsize=4)
def _fading(length: int) -> np.ndarray:
    return fading(length, torch.device("cpu")).numpy()


def _attention_bias(window: _Window, near: np.ndarray) -> np.ndarray:
    length, speakers = len(window.turns), window.speakers
    bias = near[:, :length, :length].copy()
    if speakers.any():
        voices = np.arange(speakers.max() + 1)[:, None]
        bias[2] += ((voices != speakers) * np.float32(OTHER_VOICE))[speakers]
        bias[3] += (((voices == speakers) & (voices > 0)) * np.float32(OTHER_VOICE))[speakers]
    if window.causal:
        bias += (window.turns > window.turns[:, None]) * np.float32(2 * HIDDEN)
    return bias


# Kept apart from the encoder, since a session cannot be pickled.
_SESSIONS: WeakKeyDictionary[FastEncoder, dict[bool, tuple[bytes, Any]]] = WeakKeyDictionary()


def _current_session(encoder: FastEncoder, int8: bool) -> Any:
    # Any step of training changes the last layer.
    version, sessions = (
        encoder.norm.weight.detach().numpy().tobytes(),
        _SESSIONS.setdefault(encoder, {}),
    )
    if int8 not in sessions or sessions[int8][0] != version:
        sessions[int8] = version, _new_session(encoder, int8)
    return sessions[int8][1]


def encode(encoder: FastEncoder, rows: Rows, *, int8: bool) -> np.ndarray:
    """Return what `encoder(rows)` would, using as many threads as torch does."""
    session, near = (
        _current_session(encoder, int8),
        _fading(max(rows.codes.shape[1], _USUAL_LENGTH)),
    )
    characters, pairs = (
        each.weight.detach().numpy() for each in (encoder.characters, encoder.pairs)
    )

    def run(window: _Window) -> np.ndarray:
        shape = (1, len(window.turns), -1)
        inputs = {
            "trigrams": characters.take(window.trigrams, axis=0).reshape(shape),
            "pairs": pairs.take(window.hashes % len(pairs), axis=0).reshape(shape),
            "continues": window.continues.astype(np.float32).reshape(shape),
            "bias": _attention_bias(window, near)[None],
            "speakers": np.minimum(window.speakers, TurnEmbedding.SPEAKERS),
            "changes": window.changes,
            "slots": window.slots,
        }
        return session.run(None, inputs)[0][0]

    windows = _windows(encoder, rows)
    threads = min(torch.get_num_threads(), len(windows))
    if threads == 1:
        return np.concatenate(list(map(run, windows)))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run, windows)))
