"""Mirrors `BertEncoder.forward`, for windows that hide no turn."""

from typing import Any

import numpy as np
import torch

from ..base import CharBatch
from ..bert import BertEncoder
from .layers import Layers
from .session import run_windows, session_of

_INPUTS = {"states": ("float32", 3), "turns": ("float32", 3), "slots": ("int64", 1)}


def _weight(layer: Any) -> torch.Tensor:
    if getattr(layer, "merged", True):
        return layer.weight
    return layer.weight + layer.get_delta_weight("default")


def _linear(graph: Layers, states: str, *layers: Any) -> str:
    """Apply layers side by side."""
    weight = torch.cat(list(map(_weight, layers)))
    bias = torch.cat([layer.bias for layer in layers])
    if not graph.int8:
        return graph.product(states, weight, bias)
    # A few positions have very large values, so each is scaled by its attention.
    peaks = graph("Add", graph("ReduceMax", graph("Abs", states), [2]), np.float32(1e-8))
    product = graph.product(graph("Div", states, peaks), weight)
    return graph("Add", graph("Mul", product, peaks), bias)


def _layer(graph: Layers, states: str, layer: Any) -> str:
    def added(before: str, inputs: str, output: Any) -> str:
        return graph.norm(
            graph("Add", before, _linear(graph, inputs, output.dense)), output.LayerNorm
        )

    attention = layer.attention.self
    projected = _linear(graph, states, attention.query, attention.key, attention.value)
    attended = graph.attend(
        graph.thirds(projected, attention.all_head_size), heads=attention.num_attention_heads
    )
    states = added(states, attended, layer.attention.output)
    return added(
        states, graph("Gelu", _linear(graph, states, layer.intermediate.dense)), layer.output
    )


def _write(encoder: BertEncoder, int8: bool) -> bytes:
    graph, states = Layers(int8=int8), "states"
    for layer in encoder.frozen:
        states = _layer(graph, states, layer)
    states = graph("Add", states, "turns")
    for layer in encoder.adapted:
        states = _layer(graph, states, layer)
    sides = (graph("Gather", states, graph("Add", "slots", shift), axis=1) for shift in (1, 2))
    return graph.model(_INPUTS, graph("Concat", *sides, axis=2))


def supports(encoder: BertEncoder) -> bool:
    return (encoder.config.model_type, encoder.config.hidden_act) == ("bert", "gelu")


@torch.no_grad()
def encode(encoder: BertEncoder, rows: CharBatch, *, int8: bool) -> np.ndarray:
    states, turns = (tensor.numpy() for tensor in encoder.eval().embed(rows))

    def inputs(row: int, length: int) -> dict[str, Any]:
        return {"states": states[None, row, : 2 + length], "turns": turns[None, row, : 2 + length]}

    return run_windows(session_of(encoder, int8, _write), rows, inputs)
