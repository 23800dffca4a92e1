"""Any spaCy tok2vec as an encoder."""

from typing import Any

import numpy as np
from spacy.attrs import IDX
from spacy.tokens import Doc
from thinc.api import Model

from .batching import Batch
from .spec import EncoderSpec, spec_of
from .torch_layer import Backprop
from .words import slot_words

# Transformers make no word piece of whitespace.
_VISIBLE = {" ": ",", "\n": "/"}


def adapt_tok2vec(tok2vec: Model) -> Model:
    """Let a layer from Docs to token vectors serve as an encoder.

    It reads each window as a Doc of its own, with no speakers' names. A listener can only
    take the whole Docs that its upstream component saw.
    """
    listens = any(hasattr(layer, "upstream_name") for layer in tok2vec.walk())
    spec = EncoderSpec(budget=None, is_listener=True) if listens else EncoderSpec()
    return Model(
        "listener_encoder" if listens else "tok2vec_encoder",
        _tok2vec_forward,
        init=_init_tok2vec,
        layers=[tok2vec],
        attrs={"options": spec},
    )


def _window_docs(batch: Batch) -> tuple[list[Doc], np.ndarray]:
    docs = []
    for item in batch.items:
        words = [_VISIBLE.get(word, word) for word in slot_words(item, item.window.encoder_span)]
        docs.append(Doc(batch.docs[item.doc].vocab, words=words))
    return docs, np.arange(sum(map(len, docs)))


def _whole_docs(batch: Batch, is_train: bool) -> tuple[list[Doc], np.ndarray]:
    """Return the Docs, and each slot's token: the one after it, or else the one before."""
    # In training a listener insists on its upstream's batch. Otherwise an empty Doc crashes it.
    docs = [doc for doc in batch.docs if is_train or len(doc)]
    firsts = np.cumsum([0, *map(len, batch.docs)])
    starts = [doc.to_array(IDX).astype(np.int64) for doc in batch.docs]
    rows = []
    for item, slots, positions in zip(batch.items, batch.slot_ranges, batch.positions, strict=True):
        offsets = item.transcript.offsets[slots] - (item.transcript.codes[positions] <= ord(" "))
        rows.append(firsts[item.doc] + starts[item.doc].searchsorted(offsets, side="right") - 1)
    return docs, np.concatenate(rows)


def _init_tok2vec(layer: Model, X: Batch, Y: None = None) -> None:
    sample = Batch(X.docs, X.items[:10])
    layer.layers[0].initialize(
        X=X.docs[:10] if spec_of(layer).is_listener else _window_docs(sample)[0]
    )


def _tok2vec_forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    ops = layer.ops
    docs, indices = (
        _whole_docs(batch, is_train) if spec_of(layer).is_listener else _window_docs(batch)
    )
    by_doc, backprop_tok2vec = layer.layers[0](docs, is_train)
    vectors: Any = ops.xp.concatenate([ops.asarray2f(array) for array in by_doc if len(array)])
    rows = ops.xp.asarray(indices, dtype="int32")

    def backprop(d_slots: Any) -> None:
        d_vectors = ops.alloc2f(*vectors.shape)
        ops.scatter_add(d_vectors, rows, ops.as_contig(d_slots))
        ends = np.cumsum([len(doc) for doc in docs])[:-1].tolist()
        backprop_tok2vec(ops.xp.split(d_vectors, ends))

    return vectors[rows], backprop
