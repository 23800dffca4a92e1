"""The paper's network as a Thinc model, from contexts to class scores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ...architectures.spec import LayerSpec
from ...architectures.torch_layer import (
    Backprop,
    device_of,
    network_of,
    set_network,
    torch_forward,
    torch_layer,
)
from ...errors import InputError
from ..contexts import Context, Reach
from ..docs import as_contexts
from ..nn.gru import PADDING, PRONOUN, STREAMS, UNKNOWN, RecurrentClassifier
from ..pairs import Pair, normalise, split_tag
from ..sentences import REPLACE, is_placeholder


@registry.architectures("spacy_dpr.TranslationGRU.v1")
def build_gru(
    width: int = 90,
    depth: int = 2,
    hidden: int = 256,
    window: int = 50,
    cross_sentence: bool = False,
    min_count: int = 2,
) -> Model:
    """The network of Luotolahti et al. (2016). docs/crosslingual.md describes the settings."""
    if min(width, depth, hidden, window) < 1:
        raise InputError("expected width, depth, hidden and window to be 1 or more")
    shape = {"width": width, "depth": depth, "hidden": hidden}
    layer = torch_layer(
        "translation_gru",
        _forward,
        build=RecurrentClassifier,
        spec=LayerSpec(budget=100_000),
        init=partial(_init, shape, min_count),
    )
    words = (window, window)
    layer.attrs["reach"] = Reach(words, words, words if cross_sentence else (0, 0))
    return layer


def _fold(token: str) -> str:
    return REPLACE if is_placeholder(token) else normalise(token).lower()


def sequences_of(context: Context, window: int) -> Iterator[list[str]]:
    """Yield the left and the right context of each stream, read outward.

    Both source contexts hold all the aligned words. Neither target context holds the placeholder.
    """
    source = list(map(_fold, context.source.words))
    yield source[context.aligned[-1] :: -1][:window]
    yield source[context.aligned[0] :][:window]
    words, centre = list(map(_fold, context.target.words)), context.target.centre
    lemmas, tags = zip(*map(split_tag, words), strict=True)
    for stream in (list(lemmas), list(tags), words):
        yield stream[:centre][::-1]
        yield stream[centre + 1 :]


def _pronoun_of(context: Context) -> str:
    return " ".join(_fold(context.source.words[index]) for index in context.aligned)


def _init(
    shape: dict[str, int], min_count: int, layer: Model, X: Sequence[Context], Y: Pair
) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for context in X:
        counts[PRONOUN][_pronoun_of(context)] += 1
        sides = list(sequences_of(context, layer.attrs["reach"].source_words[0]))
        for name, left, right in zip(STREAMS, sides[::2], sides[1::2], strict=True):
            counts[name].update(left + right)
    vocabularies = {
        name: sorted(word for word, count in stream_counts.items() if count >= min_count)
        for name, stream_counts in counts.items()
    }
    network = RecurrentClassifier(vocabularies=vocabularies, n_classes=len(Y.classes), **shape)
    set_network(layer, network)


def _forward(layer: Model, inputs: Sequence[Context | Doc], is_train: bool) -> tuple[Any, Backprop]:
    contexts = as_contexts(inputs, layer.attrs["reach"])
    ids, device = network_of(layer).ids, device_of(layer)
    window = layer.attrs["reach"].source_words[0]
    sequences = []
    for index, rows in enumerate(
        zip(*(sequences_of(context, window) for context in contexts), strict=True)
    ):
        known = ids[STREAMS[index // 2]]
        padded = np.full((max(1, *map(len, rows)), len(rows)), PADDING, dtype=np.int64)
        for column, words in enumerate(rows):
            padded[: len(words), column] = [known.get(word, UNKNOWN) for word in words]
        sequences.append(torch.as_tensor(padded, device=device))
    pronouns = [ids[PRONOUN].get(_pronoun_of(context), UNKNOWN) for context in contexts]
    return torch_forward(layer, is_train, sequences, torch.tensor(pronouns, device=device))
