"""The whole model: encoder, MLP and GCRF."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, torch2xp, xp2torch

from ..errors import InputError
from ..nn.head import Head
from ..text.transcript import Transcript
from .batching import CHAINS, Batch, Item, group_by_length
from .characters import can_compile
from .spec import Options
from .tok2vec import adapt_tok2vec, is_listener
from .torch_layer import Backprop, device_of, network_of, run, set_network, torch_layer

#: ONNX Runtime reads one window at a time, so large batches cost little and spare the GCRF's steps.
_UNPADDED_BUDGET = 16384


@dataclass(frozen=True)
class _Shape:
    hidden: int
    chains: str
    refine: bool


class Request(NamedTuple):
    """The model's input. It returns the loss in training, and marginals otherwise."""

    batch: Batch
    labels: Sequence[str]
    allowed: np.ndarray | None = None
    best_path: bool = False


@registry.architectures("spacy_dpr.TransformerGCRF.v1")
def build_model(
    encoder: Model, hidden: int = 256, chains: str = "both", refine: bool = True
) -> Model:
    """Put the MLP and the GCRF on one of our encoders, or on any spaCy tok2vec.

    chains: "both", "horizontal", or "none" for no CRF.
    refine: Whether overt pronouns are observed nodes and interjections are skipped.
    """
    if chains not in CHAINS:
        raise ValueError(f"expected chains to be one of {', '.join(CHAINS)}, got {chains!r}")
    if "options" not in encoder.attrs:
        encoder = adapt_tok2vec(encoder)
    head = torch_layer("gcrf_head", _head_forward, build=Head, options=Options())
    return Model(
        "transformer_gcrf",
        _forward,
        init=_init,
        layers=[encoder, head],
        refs={"encoder": encoder, "head": head},
        attrs={"shape": _Shape(hidden, chains, refine)},
    )


def _init(model: Model, X: Request, Y: None = None) -> None:
    encoder, head = model.layers
    encoder.initialize(X=X.batch)
    first = next(item for item in X.batch.items if _has_slots(item))
    width = encoder.predict(Batch(X.batch.docs, [first])).shape[1]
    hidden = model.attrs["shape"].hidden
    set_network(head, Head(width=width, hidden=hidden, n_labels=len(X.labels) + 1))


def _forward(model: Model, request: Request, is_train: bool) -> tuple[Any, Backprop]:
    encoder, head = model.layers
    vectors, backprop_encoder = encoder(request.batch, is_train)
    if is_listener(encoder) and not vectors.any():
        raise ValueError(
            "the listener received no vectors: its tok2vec or transformer component "
            "is missing or disabled, or comes later in the pipeline"
        )
    output, backprop_head = head((vectors, request, model.attrs["shape"]), is_train)
    return output, lambda gradient: backprop_encoder(backprop_head(gradient))


def _head_forward(
    head: Model, inputs: tuple[Any, Request, _Shape], is_train: bool
) -> tuple[Any, Backprop]:
    vectors, request, shape = inputs
    device, batch = device_of(head), request.batch
    tensor = xp2torch(vectors, requires_grad=is_train, device=device)
    output, backward = run(
        head,
        is_train,
        tensor,
        kinds=batch.slot_kinds(device),
        forest=batch.forest(
            device, labels=request.labels, chains=shape.chains, refine=shape.refine
        ),
        allowed=torch.as_tensor(request.allowed, device=device) if is_train else None,
        best_path=request.best_path,
    )
    return output, lambda gradient: torch2xp(backward(gradient).args[0])


def add_output(model: Model) -> None:
    """Make room for one more label in a trained model."""
    head = head_of(model)
    set_network(head, network_of(head).with_new_label())


def _has_slots(item: Item) -> bool:
    slots = item.slots_in(item.window.core)
    return slots.stop > slots.start


def _options(model: Model) -> Options:
    return model.get_ref("encoder").attrs["options"]


def _is_causal(model: Model, lookahead: int | None) -> bool:
    """An encoder that can hide later turns needs no window for each utterance."""
    return lookahead == 0 and _options(model).causal_share is not None


def cut_windows(
    model: Model, transcripts: dict[int, Transcript], lookahead: int | None = None, origin: int = 0
) -> list[Item]:
    """Cut transcripts, keyed by the index of their Doc, into the encoder's windows."""
    if lookahead is not None and is_listener(model.get_ref("encoder")):
        raise InputError("lookahead cannot limit a listener, whose upstream reads the whole Doc")
    windowing = _options(model).windowing
    if _is_causal(model, lookahead):
        size = min(windowing.size, _options(model).causal_window)
        windowing, lookahead = replace(windowing, size=size), None
    items = (
        Item(index, transcript, window)
        for index, transcript in transcripts.items()
        for window in windowing.cut(transcript, lookahead, origin)
    )
    return list(filter(_has_slots, items))


def plan_batches(
    model: Model,
    docs: Sequence[Doc],
    transcripts: dict[int, Transcript],
    lookahead: int | None = None,
    origin: int = 0,
    runtime: str = "torch",
) -> Iterator[Batch]:
    """Yield batches of bounded size that cover the transcripts."""
    items, budget = cut_windows(model, transcripts, lookahead, origin), _options(model).budget
    causal, encoder = _is_causal(model, lookahead), model.get_ref("encoder")
    if runtime != "torch" and can_compile(encoder, causal):
        groups = group_by_length(items, _UNPADDED_BUDGET, evenly=False)
        yield from (Batch(docs, group, causal, runtime) for group in groups)
    elif budget is not None:
        yield from (Batch(docs, group, causal) for group in group_by_length(items, budget))
    elif items:
        yield Batch(docs, items)


def head_of(model: Model) -> Model:
    """Return the layer that holds the MLP and the GCRF."""
    if not model.has_ref("head"):  # as in a pickle from release 0.1
        model.set_ref("head", model.layers[-1])
    return model.get_ref("head")
