"""torch layers as ONNX nodes. States are [1, positions, width]."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from .protobuf import Graph

# Weights keep to seven bits, since a CPU with no VNNI instructions saturates on eight.
_LARGEST_WEIGHT = 63


class Layers(Graph):
    def __init__(self, *, int8: bool) -> None:
        super().__init__()
        self.int8 = int8

    def product(self, states: str, weight: Tensor, bias: Tensor | None = None) -> str:
        """Apply a linear layer's weight, [outputs, inputs]."""
        matrix = weight.detach().numpy()
        if not self.int8:
            product = self("MatMul", states, matrix.T)
            return product if bias is None else self("Add", product, bias)
        scales = np.maximum(np.abs(matrix).max(1), 1e-12) / _LARGEST_WEIGHT
        rounded = np.rint(matrix / scales[:, None]).astype(np.int8).T
        optional = () if bias is None else ("", bias)
        return self("com.microsoft:DynamicQuantizeMatMul", states, rounded, scales, *optional)

    def linear(self, states: str, layer: Any) -> str:
        return self.product(states, layer.weight, layer.bias)

    def norm(self, states: str, layer: nn.LayerNorm) -> str:
        return self("LayerNormalization", states, layer.weight, layer.bias, epsilon=layer.eps)

    def thirds(self, projected: str, width: int) -> list[str]:
        """Split the queries, keys and values that stand side by side."""
        return [self("Slice", projected, [at * width], [(at + 1) * width], [2]) for at in range(3)]

    def attend(self, parts: list[str], *, heads: int, bias: str = "") -> str:
        return self("com.microsoft:MultiHeadAttention", *parts, "", "", bias, num_heads=heads)
