"""The referents' model: an encoder, and a span pointer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..nn.pointer import Pointer, Queries
from ..text.antecedents import FEATURE_SIZES, LONGEST_NAME, Antecedents
from ..text.labels import THIRD_PERSON
from ..text.transcript import Ints, by_character
from .batching import Batch
from .plan import InferencePlan
from .spec import LayerSpec, is_encoder, spec_of
from .torch_layer import (
    Backprop,
    device_of,
    forward_on_vectors,
    set_network,
    torch_layer,
)


class Query(NamedTuple):
    """A slot that may need a referent, in a text whose slots' vectors are at hand."""

    text: Antecedents
    #: The slots that have vectors, in order, and the row of the first.
    held: Ints
    first_row: int
    sentence: int
    slot: int
    written: bool
    reach: Ints

    def rows(self, slots: Any) -> Any:
        return self.first_row + self.held.searchsorted(slots)

    @property
    def room(self) -> Ints:
        """For each slot in reach: the most slots that a name can cover and still end in reach."""
        lasts = np.flatnonzero(np.diff(self.reach, append=-1) != 1)
        places = np.arange(len(self.reach))
        return np.minimum(
            self.text.name_room[self.reach], lasts[lasts.searchsorted(places)] - places
        )


@registry.architectures("spacy_dpr.ReferentPointer.v1")
def build_pointer(encoder: Model, hidden: int = 256) -> Model:
    """Put a span pointer on `FastEncoder` or `BertEncoder`."""
    if not (is_encoder(encoder) and spec_of(encoder).supports_causal):
        raise ValueError(
            "expected an encoder that can hide later turns: FastEncoder or BertEncoder"
        )
    pointer = torch_layer("pointer", _pointer_forward, build=Pointer, spec=LayerSpec())
    return Model(
        "referent_pointer",
        _forward,
        init=_init,
        layers=[encoder, pointer],
        refs={"encoder": encoder, "pointer": pointer},
        attrs={"hidden": hidden},
    )


def plan_of(model: Model, runtime: str = "torch") -> InferencePlan:
    """Return a plan that hides later turns, in full-sized windows."""
    plan = InferencePlan.of(model, lookahead=0, runtime=runtime)
    windowing = spec_of(model.get_ref("encoder")).windowing
    return replace(
        plan, windowing=windowing, runtime="torch" if plan.runtime == "torch" else runtime
    )


def _init(model: Model, X: Batch, Y: None = None) -> None:
    model.get_ref("encoder").initialize(X=X)
    start_pointer(model, X)


def start_pointer(model: Model, sample: Batch) -> None:
    """Give a model whose encoder is ready a new pointer."""
    encoder, pointer = model.layers
    network = Pointer(
        width=encoder.predict(Batch([], sample.items[:1])).shape[1],
        hidden=model.attrs["hidden"],
        n_labels=len(THIRD_PERSON),
        longest=LONGEST_NAME,
        features=list(FEATURE_SIZES),
    )
    set_network(pointer, network)


def _forward(model: Model, docs: Sequence[Doc], is_train: bool) -> tuple[Any, Backprop]:
    """Return the gap logits of bare Docs. The component calls the two layers itself."""
    encoder, pointer = model.layers
    transcripts = {index: by_character(doc.text) for index, doc in enumerate(docs)}
    vectors = encoder.predict(Batch(docs, plan_of(model).windows(transcripts), causal=True))
    return pointer.predict((vectors, None)), lambda gradient: None


def _padded(arrays: Sequence[Ints], *, repeat: bool = False) -> np.ndarray:
    longest = max(map(len, arrays))
    grid = np.zeros((len(arrays), longest, *arrays[0].shape[1:]), dtype=np.int64)
    for row, array in zip(grid, arrays, strict=True):
        row[: len(array)] = array
        if repeat:
            row[len(array) :] = array[-1]
    return grid


def _tensors(queries: Sequence[Query], device: torch.device) -> Queries:
    sentences = [
        np.arange(*it.text.sentence_slots[it.sentence : it.sentence + 2]) for it in queries
    ]
    arrays = (
        [query.rows(query.slot) for query in queries],
        [query.written for query in queries],
        _padded(
            [it.rows(slots) for it, slots in zip(queries, sentences, strict=True)], repeat=True
        ),
        _padded([query.rows(query.reach) for query in queries], repeat=True),
        _padded([query.room for query in queries]),
        _padded([query.text.features(query.sentence, query.reach) for query in queries]),
    )
    return Queries(*(torch.as_tensor(np.asarray(array), device=device) for array in arrays))


def _pointer_forward(
    layer: Model, inputs: tuple[Any, Sequence[Query] | None], is_train: bool
) -> tuple[Any, Backprop]:
    vectors, queries = inputs
    tensors = queries and _tensors(queries, device_of(layer))
    return forward_on_vectors(layer, is_train, vectors, queries=tensors)
