"""Writes an ONNX model. Importing the `onnx` package takes longer than loading the weights."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _message(*fields: tuple[int, int | float | str | bytes]) -> bytes:
    """Encode a protocol buffer from pairs of a field's number in onnx.proto and its value."""
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(8 * number), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(8 * number + 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(8 * number + 2), _varint(len(data)), data]
    return b"".join(parts)


def _attribute(name: str, value: int | float) -> bytes:
    field, kind = (3, 2) if isinstance(value, int) else (2, 1)
    return _message((1, name), (field, value), (20, kind))


def _declaration(name: str, dtype: str) -> bytes:
    return _message((1, name), (2, _message((1, _message((1, _TYPES[dtype]))))))


class Graph:
    """Values are names. A tensor, an array or a list given as an input becomes a constant."""

    def __init__(self) -> None:
        self._fields: list[tuple[int, bytes]] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: int | float) -> str:
        """Add a node such as "Add" or "com.microsoft:FastGelu", and return its output."""
        domain, _, operator = operator.rpartition(":")
        sources = [(1, self._name(value)) for value in inputs]
        output = f"value{len(self._fields)}"
        settings = ((5, _attribute(*pair)) for pair in attributes.items())
        node = _message(*sources, (2, output), (4, operator), *settings, (7, domain))
        self._fields.append((1, node))
        return output

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        name, dimensions = f"constant{len(self._fields)}", ((1, size) for size in array.shape)
        tensor = _message(
            *dimensions, (2, _TYPES[array.dtype.name]), (8, name), (9, array.tobytes())
        )
        self._fields.append((5, tensor))
        return name

    def model(self, inputs: Mapping[str, str], output: str) -> bytes:
        """Return the model, given each input's dtype. The output is float32."""
        declared = ((11, _declaration(*pair)) for pair in inputs.items())
        graph = _message(
            *self._fields, (2, "graph"), *declared, (12, _declaration(output, "float32"))
        )
        opsets = ((8, _message((1, domain), (2, version))) for domain, version in _OPSETS.items())
        return _message((1, _IR_VERSION), (7, graph), *opsets)
