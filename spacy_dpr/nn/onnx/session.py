"""Keeping a session for each encoder, and running windows through it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from ..base import Rows

# Kept apart from the encoders, since a session cannot be pickled.
_SESSIONS: WeakKeyDictionary[Any, dict[bool, tuple[bytes, Any]]] = WeakKeyDictionary()


def _new_session(model: bytes) -> Any:
    # ONNX Runtime reports its use to Microsoft unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def session_of(encoder: Any, int8: bool, write: Callable[[Any, bool], bytes]) -> Any:
    """Return the encoder's session, writing its model again if it has been trained since."""
    # Every position has a speaker's embedding, so any step of training changes these.
    version = encoder.turns.speakers.weight.detach().numpy().tobytes()
    sessions = _SESSIONS.setdefault(encoder, {})
    if int8 not in sessions or sessions[int8][0] != version:
        sessions[int8] = version, _new_session(write(encoder, int8))
    return sessions[int8][1]


def run_windows(
    session: Any, rows: Rows, inputs: Callable[[int, int], dict[str, Any]]
) -> np.ndarray:
    """Return [slots, width], using as many threads as torch does.

    inputs: Takes a row and its length without padding. The row's "slots" are added.
    """
    n_rows, longest = rows.codes.shape
    lengths, slots = (rows.codes.numpy() > 0).sum(1).tolist(), rows.slots.numpy()
    places = np.split(slots % longest, slots.searchsorted(np.arange(1, n_rows) * longest))

    def run(row: int) -> np.ndarray:
        return session.run(None, inputs(row, lengths[row]) | {"slots": places[row]})[0][0]

    threads = min(torch.get_num_threads(), n_rows)
    if threads == 1:
        return np.concatenate(list(map(run, range(n_rows))))
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(list(pool.map(run, range(n_rows))))
