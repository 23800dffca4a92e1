"""The encoders that read tokens: the paper's, and any spaCy tok2vec."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from spacy.attrs import IDX
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch.nn.utils.rnn import pad_sequence

from ..batching import Batch, Item
from ..nn.paper import PADDING, UNKNOWN, PaperEncoder, Utterances
from ..windows import Stretch, Windowing, utterance_starts
from ..wrapping import Backprop, device_of, network_of, run, set_network
from .options import Options, torch_layer

# Transformers make no word piece of whitespace.
_VISIBLE = {" ": ",", "\n": "/"}


def _words(item: Item, stretch: Stretch) -> list[str]:
    """Return one word for each slot. A space or a line end is a word too."""
    starts = item.transcript.slots[item.slots_in(stretch)].tolist()
    text = item.transcript.text
    return [text[start:end].strip(" ") or " " for start, end in pairwise([*starts, stretch.end])]


@registry.architectures("spacy_dpr.PaperEncoder.v1")
def build_paper_encoder(
    word_width: int = 300,
    width: int = 512,
    depth: int = 4,
    heads: int = 4,
    hidden: int = 2048,
    snippet: int = 8,
    before: int = 5,
    after: int = 2,
    mixed_precision: bool = True,
) -> Model:
    """The paper's context encoder and utterance decoder. Windows are counted in utterances."""
    shape = dict(word_width=word_width, width=width, depth=depth, heads=heads, hidden=hidden)
    options = Options(Windowing(snippet, before, after, True), 1024, None, mixed_precision)
    init = partial(_init_paper, shape)
    return torch_layer(
        "paper_encoder", _paper_forward, build=PaperEncoder, options=options, init=init
    )


def _init_paper(shape: dict[str, int], layer: Model, X: Batch, Y: None = None) -> None:
    words = {word for item in X.items for word in _words(item, item.window.core)}
    set_network(layer, PaperEncoder(words=sorted(words | {"\n"}), **shape))


def _paper_forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    ids, windowing = network_of(layer).ids, layer.attrs["options"].windowing
    separator = torch.tensor([[ids["\n"], 0]])
    targets, contexts = [], []
    for item, speakers in zip(batch.items, batch.speakers, strict=True):
        seen, chained = item.window.seen, item.window.chained
        stretches = [Stretch(*pair) for pair in pairwise(utterance_starts(item.transcript, seen))]
        utterances = []
        for stretch in stretches:
            speaker = int(speakers[stretch.start - seen.start])
            tokens = [(ids.get(word, UNKNOWN), speaker) for word in _words(item, stretch)]
            utterances.append(torch.tensor(tokens, dtype=torch.long).reshape(-1, 2))
        for index, stretch in enumerate(stretches):
            if chained.start <= stretch.start < chained.end and len(utterances[index]):
                earlier = utterances[max(index - windowing.before, 0) : index]
                later = utterances[index + 1 : index + 1 + windowing.after]
                targets.append(utterances[index])
                contexts.append(torch.cat([separator, *earlier, *later]))
    padded = [pad_sequence(rows, batch_first=True) for rows in (targets, contexts)]
    slots = (padded[0][..., 0] != PADDING).flatten().nonzero()[:, 0]
    return run(
        layer, is_train, Utterances(*(each.to(device_of(layer)) for each in (*padded, slots)))
    )


def adapt_tok2vec(tok2vec: Model) -> Model:
    """Let a layer from Docs to token vectors serve as an encoder.

    It reads each window as a Doc of its own, with no speakers' names. A listener can only
    take the whole Docs that its upstream component saw.
    """
    listens = any(hasattr(layer, "upstream_name") for layer in tok2vec.walk())
    options = Options(budget=None) if listens else Options()
    return Model(
        "listener_encoder" if listens else "tok2vec_encoder",
        _tok2vec_forward,
        init=_init_tok2vec,
        layers=[tok2vec],
        attrs={"options": options},
    )


def is_listener(encoder: Model) -> bool:
    return encoder.name == "listener_encoder"


def _window_docs(batch: Batch) -> tuple[list[Doc], np.ndarray]:
    docs = []
    for item in batch.items:
        words = [_VISIBLE.get(word, word) for word in _words(item, item.window.seen)]
        docs.append(Doc(batch.docs[item.doc].vocab, words=words))
    return docs, np.arange(sum(map(len, docs)))


def _whole_docs(batch: Batch, is_train: bool) -> tuple[list[Doc], np.ndarray]:
    """A slot takes the vector of the token after it, or else of the token before it."""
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
    layer.layers[0].initialize(X=X.docs[:10] if is_listener(layer) else _window_docs(sample)[0])


def _tok2vec_forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    ops = layer.ops
    docs, indices = _whole_docs(batch, is_train) if is_listener(layer) else _window_docs(batch)
    by_doc, backprop_tok2vec = layer.layers[0](docs, is_train)
    vectors: Any = ops.xp.concatenate([ops.asarray2f(array) for array in by_doc if len(array)])
    rows = ops.xp.asarray(indices, dtype="int32")

    def backprop(d_slots: Any) -> None:
        d_vectors = ops.alloc2f(*vectors.shape)
        ops.scatter_add(d_vectors, rows, ops.as_contig(d_slots))
        ends = np.cumsum([len(doc) for doc in docs])[:-1].tolist()
        backprop_tok2vec(ops.xp.split(d_vectors, ends))

    return vectors[rows], backprop
