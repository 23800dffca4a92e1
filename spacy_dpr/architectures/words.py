"""The encoders that read words, an utterance at a time: the paper's, and its baselines."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.util import registry
from thinc.api import Model, to_numpy
from torch.nn.utils.rnn import pad_sequence

from ..nn.baselines import BiGRUEncoder, NDPREncoder, WindowEncoder
from ..nn.paper import PADDING, UNKNOWN, PaperEncoder, Utterances, WordEncoder
from ..text.windows import CharRange, Windowing, utterance_starts
from .batching import Batch, DocWindow
from .spec import EncoderSpec, spec_of
from .torch_layer import Backprop, device_of, network_of, set_network, torch_forward, torch_layer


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
    min_count: int = 1,
    mixed_precision: bool = True,
    inner_dropout: float = 0.1,
) -> Model:
    """The paper's context encoder and utterance decoder. Windows are counted in utterances."""
    shape = dict(word_width=word_width, width=width, depth=depth, heads=heads, hidden=hidden)
    settings = {**shape, "inner_dropout": float(inner_dropout)}
    return _word_layer(PaperEncoder, settings, (snippet, before, after), min_count, mixed_precision)


@registry.architectures("spacy_dpr.BiGRUEncoder.v1")
def build_bigru_encoder(
    word_width: int = 128, width: int = 128, snippet: int = 8, min_count: int = 1
) -> Model:
    """A bidirectional GRU over the utterance alone."""
    shape = dict(word_width=word_width, width=width)
    return _word_layer(BiGRUEncoder, shape, (snippet, 0, 0), min_count)


@registry.architectures("spacy_dpr.NRMEncoder.v1")
def build_nrm_encoder(
    word_width: int = 128, width: int = 128, reach: int = 3, snippet: int = 8, min_count: int = 1
) -> Model:
    """An MLP over the `reach` words on each side of a slot."""
    shape = dict(word_width=word_width, width=width, reach=reach)
    return _word_layer(WindowEncoder, shape, (snippet, 0, 0), min_count)


@registry.architectures("spacy_dpr.NDPREncoder.v1")
def build_ndpr_encoder(
    word_width: int = 128,
    width: int = 128,
    snippet: int = 8,
    before: int = 5,
    after: int = 2,
    min_count: int = 1,
) -> Model:
    """A BiGRU with sentence-level and word-level attention over the context."""
    shape = dict(word_width=word_width, width=width, sentences=1 + before + after)
    return _word_layer(NDPREncoder, shape, (snippet, before, after), min_count)


def _word_layer(
    network: type[WordEncoder],
    shape: dict[str, Any],
    window: tuple[int, int, int],
    min_count: int,
    mixed_precision: bool = False,
) -> Model:
    windowing = Windowing(*window, in_utterances=True)
    spec = EncoderSpec(windowing=windowing, budget=1024, mixed_precision=mixed_precision)
    init = partial(_init, network, shape, min_count)
    return torch_layer("word_encoder", _forward, build=network, spec=spec, init=init)


def slot_words(item: DocWindow, span: CharRange) -> list[str]:
    """Return one word for each slot. A space or a line end is a word too."""
    starts = item.transcript.slots[item.slots_in(span)].tolist()
    text = item.transcript.text
    return [text[start:end].strip(" ") or " " for start, end in pairwise([*starts, span.end])]


def _init(
    network: type[WordEncoder],
    shape: dict[str, Any],
    min_count: int,
    layer: Model,
    X: Batch,
    Y: None = None,
) -> None:
    counts = Counter(word for item in X.items for word in slot_words(item, item.window.output_span))
    words = {word for word, count in counts.items() if count >= min_count}
    encoder = network(words=sorted(words | {"\n"}), **shape)
    vocab = X.docs[0].vocab
    if known := [word for word in encoder.ids if vocab.has_vector(word)]:
        vectors = [to_numpy(vocab.get_vector(word)) for word in known]
        encoder.start_from(known, torch.tensor(np.array(vectors)))
    set_network(layer, encoder)


class TokenizedUtterance(NamedTuple):
    words: list[str]
    speaker: int


def with_contexts(
    layer: Model, batch: Batch
) -> Iterator[tuple[TokenizedUtterance, list[TokenizedUtterance]]]:
    """Yield each utterance that has slots in the GCRF, and its context, which a separator opens."""
    windowing = spec_of(layer).windowing
    for item, speakers in zip(batch.items, batch.speakers, strict=True):
        encoder_span, crf_span = item.window.encoder_span, item.window.crf_span
        spans = [
            CharRange(*pair) for pair in pairwise(utterance_starts(item.transcript, encoder_span))
        ]
        said = [
            TokenizedUtterance(
                slot_words(item, span), int(speakers[span.start - encoder_span.start])
            )
            for span in spans
        ]
        for index, span in enumerate(spans):
            if crf_span.start <= span.start < crf_span.end and said[index].words:
                earlier = said[max(index - windowing.before, 0) : index]
                later = said[index + 1 : index + 1 + windowing.after]
                yield said[index], [TokenizedUtterance(["\n"], 0), *earlier, *later]


def to_utterances(layer: Model, batch: Batch) -> Utterances:
    ids = network_of(layer).ids

    def tokens(sentences: list[TokenizedUtterance]) -> torch.Tensor:
        rows = [
            (ids.get(word, UNKNOWN), speaker, number)
            for number, (words, speaker) in enumerate(sentences)
            for word in words
        ]
        return torch.from_numpy(np.array(rows, dtype=np.int64))

    pairs = ((tokens([target]), tokens(context)) for target, context in with_contexts(layer, batch))
    padded = [pad_sequence(list(rows), batch_first=True) for rows in zip(*pairs, strict=True)]
    slots = (padded[0][..., 0] != PADDING).flatten().nonzero()[:, 0]
    return Utterances(*(tensor.to(device_of(layer)) for tensor in (*padded, slots)))


def _forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    return torch_forward(layer, is_train, to_utterances(layer, batch))
