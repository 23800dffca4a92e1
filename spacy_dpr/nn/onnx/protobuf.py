"""Writes an ONNX model. Importing the `onnx` package takes longer than loading the weights."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_OPSETS = {"": 20, "com.microsoft": 1}
_IR_VERSION = 9
#: The numbers of the fields that are used, by message, from onnx.proto.
_FIELDS = {
    "Attribute": {"name": 1, "f": 2, "i": 3, "type": 20},
    "Dimension": {"dim_param": 2},
    "Graph": {"node": 1, "name": 2, "initializer": 5, "input": 11, "output": 12},
    "Model": {"ir_version": 1, "graph": 7, "opset_import": 8},
    "Node": {"input": 1, "output": 2, "op_type": 4, "attribute": 5, "domain": 7},
    "OperatorSetId": {"domain": 1, "version": 2},
    "Tensor": {"dims": 1, "data_type": 2, "name": 8, "raw_data": 9},
    "TensorShape": {"dim": 1},
    "TensorType": {"elem_type": 1, "shape": 2},
    "Type": {"tensor_type": 1},
    "ValueInfo": {"name": 1, "type": 2},
}
_FLOAT_ATTRIBUTE, _INT_ATTRIBUTE = 1, 2


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _message(kind: str, **fields: Any) -> bytes:
    """Encode a protocol buffer. A list is a repeated field."""
    parts = []
    for name, values in fields.items():
        tag = 8 * _FIELDS[kind][name]
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                parts += [_varint(tag), _varint(value)]
            elif isinstance(value, float):
                parts += [_varint(tag + 5), struct.pack("<f", value)]
            else:
                data = value.encode() if isinstance(value, str) else value
                parts += [_varint(tag + 2), _varint(len(data)), data]
    return b"".join(parts)


def _attribute(name: str, value: int | float) -> bytes:
    if isinstance(value, int):
        return _message("Attribute", name=name, i=value, type=_INT_ATTRIBUTE)
    return _message("Attribute", name=name, f=value, type=_FLOAT_ATTRIBUTE)


def _declaration(name: str, dtype: str, rank: int) -> bytes:
    axes = [_message("Dimension", dim_param=f"{name}_{axis}") for axis in range(rank)]
    shape = _message("TensorShape", dim=axes)
    tensor = _message("TensorType", elem_type=_TYPES[dtype], shape=shape)
    return _message("ValueInfo", name=name, type=_message("Type", tensor_type=tensor))


class Graph:
    """Builds a graph whose values are names. An array or a list as an input becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: int | float) -> str:
        """Add a node such as "Add" or "com.microsoft:FastGelu", and return its output."""
        domain, _, operator = operator.rpartition(":")
        output = f"value{len(self._nodes)}"
        node = _message(
            "Node",
            input=[self._name(value) for value in inputs],
            output=output,
            op_type=operator,
            attribute=[_attribute(*pair) for pair in attributes.items()],
            domain=domain,
        )
        self._nodes.append(node)
        return output

    def _name(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = value.detach().numpy() if isinstance(value, Tensor) else np.asarray(value)
        name, dtype = f"constant{len(self._constants)}", _TYPES[array.dtype.name]
        self._constants.append(
            _message(
                "Tensor",
                dims=list(array.shape),
                data_type=dtype,
                name=name,
                raw_data=array.tobytes(),
            )
        )
        return name

    def model(self, inputs: Mapping[str, tuple[str, int]], output: str, *others: str) -> bytes:
        """Return the model, given each input's dtype and rank. An output is [1, rows, width]."""
        graph = _message(
            "Graph",
            node=self._nodes,
            name="graph",
            initializer=self._constants,
            input=[_declaration(name, *kind) for name, kind in inputs.items()],
            output=[_declaration(name, "float32", 3) for name in (output, *others)],
        )
        opsets = [
            _message("OperatorSetId", domain=domain, version=version)
            for domain, version in _OPSETS.items()
        ]
        return _message("Model", ir_version=_IR_VERSION, graph=graph, opset_import=opsets)
