"""The whole model: encoder, MLP and GCRF."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, xp2torch

from ..nn.head import Head
from ..nn.namer import Namer
from ..text.transcript import by_character
from .batching import CHAINS, Batch
from .naming import join_naming, naming_loss
from .plan import InferencePlan
from .spec import LayerSpec, is_encoder, spec_of
from .tok2vec import adapt_tok2vec
from .torch_layer import (
    Backprop,
    device_of,
    forward_on_vectors,
    network_of,
    set_network,
    torch_layer,
    training_precision,
)


@dataclass(frozen=True)
class _HeadConfig:
    hidden: int
    chains: str
    refine: bool
    naming: float = 0.0


class ModelInput(NamedTuple):
    """The model's input. It returns the loss in training, and marginals otherwise."""

    batch: Batch
    labels: Sequence[str]
    allowed: np.ndarray | None = None
    best_path: bool = False


@registry.architectures("spacy_dpr.TransformerGCRF.v1")
def build_model(
    encoder: Model,
    hidden: int = 256,
    chains: str = "both",
    refine: bool = True,
    naming: float = 0.0,
) -> Model:
    """Put the MLP and the GCRF on one of our encoders, or on any spaCy tok2vec.

    hidden: The MLP's width, or 0 for a linear layer.
    chains: "both", "horizontal", or "none" for no CRF.
    refine: Whether overt pronouns are observed nodes and interjections are skipped.
    naming: The weight of a second term in the loss: who is meant, given a gold place.
    """
    if chains not in CHAINS:
        raise ValueError(f"expected chains to be one of {', '.join(CHAINS)}, got {chains!r}")
    refs: dict[str, Model | None] = {}
    if not is_encoder(encoder):
        refs["tok2vec"] = encoder  # where spaCy's tools look for a listener
        encoder = adapt_tok2vec(encoder)
    head = torch_layer("gcrf_head", _head_forward, build=Head, spec=LayerSpec())
    return Model(
        "transformer_gcrf",
        _forward,
        init=_init,
        layers=[encoder, head],
        refs={**refs, "encoder": encoder, "head": head},
        attrs={"shape": _HeadConfig(hidden, chains, refine, float(naming))},
    )


def _init(model: Model, X: ModelInput, Y: None = None) -> None:
    encoder, head = model.layers
    encoder.initialize(X=X.batch)
    first = next(item for item in X.batch.items if item.has_slots)
    width = encoder.predict(Batch(X.batch.docs, [first])).shape[1]
    hidden = model.attrs["shape"].hidden
    set_network(head, Head(width=width, hidden=hidden, n_labels=len(X.labels) + 1))


def _emissions(model: Model, docs: Sequence[Doc]) -> torch.Tensor:
    """Return the emissions of bare Docs, which `spacy debug model` passes."""
    transcripts = {index: by_character(doc.text) for index, doc in enumerate(docs)}
    batch = Batch(docs, InferencePlan.of(model).windows(transcripts))
    return first_emissions(model, batch, model.get_ref("encoder").predict(batch))


def _forward(
    model: Model, request: ModelInput | Sequence[Doc], is_train: bool
) -> tuple[Any, Backprop]:
    if not isinstance(request, ModelInput):
        return _emissions(model, request), lambda gradient: None
    encoder, head = model.layers
    vectors, backprop_encoder = encoder(request.batch, is_train)
    if spec_of(encoder).is_listener and not vectors.any():
        raise ValueError(
            "the listener received no vectors: its tok2vec or transformer component "
            "is missing or disabled, or comes later in the pipeline"
        )
    namer = namer_of(model)
    revise = namer and not is_train and partial(join_naming, namer, request.batch, request.labels)
    output, backprop_head = head((vectors, request, model.attrs["shape"], revise), is_train)

    def backprop(gradient: Any) -> None:
        backprop_encoder(backprop_head(gradient))
        if namer:
            _train_namer(model, namer, request, vectors, float(gradient[0]))

    return output, backprop


def namer_of(model: Model) -> Namer | None:
    """Return the network of the naming pass, if the model has one."""
    encoder = model.get_ref("encoder")
    return getattr(network_of(encoder), "namer", None) if encoder.shims else None


@torch.no_grad()
def first_emissions(model: Model, batch: Batch, vectors: Any) -> torch.Tensor:
    """Return [slots, 1 + labels] for the encoder's output, before any naming pass."""
    head = head_of(model)
    device = device_of(head)
    return (
        network_of(head)
        .eval()
        .emissions(xp2torch(vectors, device=device), batch.slot_kinds(device))
    )


def _train_namer(
    model: Model, namer: Namer, request: ModelInput, vectors: Any, scale: float
) -> None:
    encoder = model.get_ref("encoder")
    emissions = first_emissions(model, request.batch, vectors)
    rows = request.batch.rows(emissions.device, causal_share=spec_of(encoder).causal_share)
    with training_precision(encoder):
        loss = naming_loss(
            namer, rows, request.labels, emissions, cast(np.ndarray, request.allowed)
        )
    if loss is not None:
        (scale * loss).backward()


def _head_forward(
    head: Model, inputs: tuple[Any, ModelInput, _HeadConfig, Any], is_train: bool
) -> tuple[Any, Backprop]:
    vectors, request, shape, revise = inputs
    device, batch = device_of(head), request.batch
    return forward_on_vectors(
        head,
        is_train,
        vectors,
        kinds=batch.slot_kinds(device),
        forest=batch.forest(
            device, labels=request.labels, chains=shape.chains, refine=shape.refine
        ),
        allowed=torch.as_tensor(request.allowed, device=device) if is_train else None,
        naming=shape.naming,
        best_path=request.best_path,
        revise=revise,
    )


def add_output(model: Model) -> None:
    """Make room for one more label in a trained model."""
    head = head_of(model)
    set_network(head, network_of(head).with_new_label())


def head_of(model: Model) -> Model:
    """Return the layer that holds the MLP and the GCRF."""
    if not model.has_ref("head"):  # as in a pickle from release 0.1
        model.set_ref("head", model.layers[-1])
    return model.get_ref("head")


_Shape = _HeadConfig  # its name in pickles from release 0.1
