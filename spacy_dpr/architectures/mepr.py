"""MEPR (Yang et al. 2015): hashed features of each slot, for a maximum-entropy classifier."""

import re
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..nn.baselines import FeatureEncoder
from ..text.labels import OVERT_PATTERN
from ..text.windows import Windowing
from .batching import Batch, DocWindow
from .spec import EncoderSpec
from .torch_layer import Backprop, device_of, network_of, set_network, torch_forward, torch_layer
from .words import slot_words

_OVERT = re.compile(OVERT_PATTERN)
#: The n-grams around a slot, as ranges of words. Word 0 follows the slot.
_NGRAMS = ((-2, -1), (-1, 0), (0, 1), (1, 2), (2, 3), (-2, 0), (-1, 1), (0, 2), (-1, 2), (0, 3))
_MARGIN = 3


@registry.architectures("spacy_dpr.MEPREncoder.v1")
def build_mepr_encoder(
    buckets: int = 2**17, width: int = 32, snippet: int = 8, before: int = 2
) -> Model:
    """A sum over hashed features. Under a model with `hidden = 0`, it is log-linear."""
    spec = EncoderSpec(windowing=Windowing(snippet, before, 0, in_utterances=True))
    init = partial(_init, buckets, width)
    return torch_layer("mepr_encoder", _forward, build=FeatureEncoder, spec=spec, init=init)


def _init(buckets: int, width: int, layer: Model, X: Batch, Y: None = None) -> None:
    set_network(layer, FeatureEncoder(buckets=buckets, width=width))


def _ngrams(kind: str, values: list[str]) -> list[list[str]]:
    padded = [""] * _MARGIN + values + [""] * _MARGIN
    return [
        [f"{kind}{start}:{'|'.join(padded[at + start : at + end])}" for start, end in _NGRAMS]
        for at in range(_MARGIN, _MARGIN + len(values))
    ]


def _syntax(doc: Doc, item: DocWindow, slots: slice) -> list[list[str]]:
    """Return each slot's features from the tags and the parse, where the Doc has them."""
    transcript = item.transcript
    offsets = transcript.offsets[slots]
    indices = [bisect_right(doc, offset, key=attrgetter("idx")) - 1 for offset in offsets.tolist()]
    blanks = transcript.codes[transcript.slots[slots]] <= ord(" ")
    tokens = [None if blank else doc[at] for at, blank in zip(indices, blanks, strict=True)]
    if not any(token and (token.tag or token.dep) for token in tokens):
        return [[] for _ in offsets]
    features = _ngrams("tags", [token.tag_ if token else "" for token in tokens])
    for own, token in zip(features, tokens, strict=True):
        if token and token.dep:
            head = token.head
            has_subject = any("subj" in child.dep_ for child in head.children)
            opens = head.left_edge.i == token.i
            own += [f"dep:{token.dep_}", f"head:{head.dep_}|{head.tag_}|{has_subject}|{opens}"]
    return features


def slot_features(doc: Doc, item: DocWindow, speakers: np.ndarray) -> Iterator[list[str]]:
    """Yield the features of each slot of a window's `crf_span`, given its positions' speakers."""
    transcript, span = item.transcript, item.window.encoder_span
    slots, words = item.slots_in(span), slot_words(item, span)
    positions = transcript.slots[slots]
    clauses = transcript.clause_starts.searchsorted(positions, side="right") - 1
    pronouns = list(_OVERT.finditer(transcript.text, *span))
    lexical, syntax = _ngrams("words", words), _syntax(doc, item, slots)
    for at, (position, clause) in enumerate(zip(positions.tolist(), clauses, strict=True)):
        if not item.window.crf_span.start <= position < item.window.crf_span.end:
            continue
        first, end = clauses.searchsorted([clause, clause + 1]).tolist()
        turn, speaker = transcript.turns[position], speakers[position - span.start]
        opens_turn = at == 0 or transcript.turns[positions[at - 1]] != turn
        place = "turn" if opens_turn else min(at - first, 3)
        nearby = [f"speaker:{speaker}", f"end:{words[end - 1]}", f"left:{min(end - at, 4)}"]
        if earlier := [match for match in pronouns if match.start() < position]:
            last = earlier[-1].start()
            same = speakers[last - span.start] == speaker
            nearby.append(f"last:{earlier[-1][0]}|{turn - transcript.turns[last]}|{same}")
        later = (match for match in pronouns if position <= match.start() <= positions[end - 1])
        nearby += [f"next:{match[0]}" for match in later]
        if at == first:
            nearby += [f"clause:{word}" for word in words[first:end]]
        yield [*lexical[at], *syntax[at], *(f"{place}|{it}" for it in (words[at], *nearby))]


def _forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    buckets, device = network_of(layer).settings["buckets"], device_of(layer)
    slots = [
        features
        for item, speakers in zip(batch.items, batch.speakers, strict=True)
        for features in slot_features(batch.docs[item.doc], item, speakers)
    ]
    ids = [zlib.crc32(feature.encode()) % buckets for features in slots for feature in features]
    edges = list(accumulate(map(len, slots), initial=0))
    return torch_forward(layer, is_train, *(torch.tensor(it, device=device) for it in (ids, edges)))
