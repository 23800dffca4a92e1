"""Which torch encoders have an ONNX twin."""

from collections.abc import Callable

import numpy as np

from ..base import Network
from ..bert import BertEncoder
from ..fast import FastEncoder
from . import bert, fast

#: Takes the torch encoder, a `CharBatch` and `int8`, and returns [slots, width].
Encode = Callable[..., np.ndarray]


def twin_of(encoder: Network, causal: bool) -> Encode | None:
    """Return the function that predicts as `encoder` does, or None if only torch can."""
    if next(encoder.parameters()).device.type != "cpu":
        return None
    if isinstance(encoder, FastEncoder):
        return fast.encode
    if isinstance(encoder, BertEncoder) and not causal and bert.supports(encoder):
        return bert.encode
    return None
