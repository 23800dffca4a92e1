"""Keeping a session for each encoder, and running windows through it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ..base import CharBatch
from ..locking import FirstUse

# Kept apart from the encoders, since a session cannot be pickled.
_SESSIONS: WeakKeyDictionary[Any, dict[object, tuple[object, Any]]] = WeakKeyDictionary()
#: Larger parameters, which are embedding tables and BERT's frozen matrices, are only sampled.
_SUMMED_WHOLE = 2**17
_SAMPLE_STRIDE = 1021


def _new_session(model: bytes) -> Any:
    # ONNX Runtime reports its use to Microsoft unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _version(parameter: Tensor) -> tuple[int, int, bytes]:
    """Return numbers that change when the parameter does.

    torch's counter misses a write through `.data` or numpy, as Thinc's optimizer makes, so the
    values are summed too.
    """
    values = parameter.detach().numpy().ravel()
    sample = values if len(values) <= _SUMMED_WHOLE else values[::_SAMPLE_STRIDE]
    return parameter._version, parameter.data_ptr(), sample.sum().tobytes()


def session_of(encoder: Any, int8: bool, write: Callable[[Any, bool], bytes]) -> Any:
    """Return the encoder's session, writing its model again if any parameter has changed."""
    version, key = list(map(_version, encoder.parameters())), (write, int8)

    def current() -> Any:
        saved, session = _SESSIONS.get(encoder, {}).get(key, (None, None))
        return session if saved == version else None

    if session := current():
        return session
    with FirstUse.lock:
        if not (session := current()):
            session = _new_session(write(encoder, int8))
            _SESSIONS.setdefault(encoder, {})[key] = version, session
        return session


def run_windows(
    session: Any, rows: CharBatch, inputs: Callable[[int, int], dict[str, Any]]
) -> np.ndarray:
    """Return [slots, width], using as many threads as torch does.

    inputs: Takes a row and its length without padding. The row's "slots" are added.
    """
    n_rows, longest = rows.codes.shape
    lengths, slots = (rows.codes.numpy() > 0).sum(1).tolist(), rows.slots.numpy()
    places = np.split(slots % longest, slots.searchsorted(np.arange(1, n_rows) * longest))

    def run_window(row: int) -> np.ndarray:
        return session.run(None, inputs(row, lengths[row]) | {"slots": places[row]})[0][0]

    threads = min(torch.get_num_threads(), n_rows)
    if threads == 1:
        return np.concatenate(list(map(run_window, range(n_rows))))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run_window, range(n_rows))))
