"""Reading a causal window one turn at a time, without reading its earlier turns again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from thinc.api import Model

from ..nn.fast import FastEncoder
from ..nn.onnx.fast import CachedSession
from ..nn.turn_gcrf import turn_marginals
from ..text.windows import CharRange
from .batching import Batch, DocWindow
from .model import head_of
from .plan import InferencePlan
from .torch_layer import network_of

_CPU = torch.device("cpu")


class WindowCache(NamedTuple):
    """All that later turns need of a window's earlier ones."""

    text: str
    session: CachedSession
    keys_and_values: Sequence[np.ndarray]
    #: The vertical chain's forward message.
    message: np.ndarray | None


def reads_incrementally(model: Model, plan: InferencePlan) -> bool:
    onnx = plan.causal and plan.runtime == "onnx"
    return onnx and isinstance(network_of(model.get_ref("encoder")), FastEncoder)


@torch.inference_mode()
def read_window(
    model: Model, labels: Sequence[str], item: DocWindow, cache: WindowCache | None, new: int
) -> tuple[slice, np.ndarray, WindowCache]:
    """Return the window's output slots from position `new` on, their marginals, and the next cache.

    cache: That of the chat's last window. It is used if this window only adds a turn to that.
    """
    encoder, head = network_of(model.get_ref("encoder")), network_of(head_of(model))
    text, ((start, end), _, output) = item.transcript.text, item.window
    if not (cache and cache.text == text[start:new] and cache.session.serves(encoder)):
        cache = WindowCache("", CachedSession(encoder), (), None)
    window = item.window._replace(
        crf_span=CharRange(start + len(cache.text), end),
        output_span=CharRange(max(output.start, new), output.end),
    )
    batch = Batch([], [item._replace(window=window)], causal=True)
    vectors, kept = cache.session.encode(batch.rows(_CPU), cache.keys_and_values)
    if head.dropout.training:
        head.eval()
    emissions = head.emissions(torch.from_numpy(vectors), batch.slot_kinds(_CPU))

    shape = model.attrs["shape"]
    clauses = batch.clauses(labels=labels, chains=shape.chains, refine=shape.refine)
    del clauses["clause_counts"]
    marginals, message = turn_marginals(head.gcrf, emissions.numpy(), cache.message, **clauses)
    ((_, slots, kept_marginals),) = batch.outputs(marginals)
    return slots, kept_marginals, WindowCache(text[start:end], cache.session, kept, message)
