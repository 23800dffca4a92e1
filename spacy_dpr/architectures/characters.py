"""The encoders that read characters: `fast` and `accurate`."""

from functools import partial
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..errors import require_extra
from ..nn.bert import BertEncoder
from ..nn.fast import FastEncoder
from ..nn.namer import NamingBertEncoder
from ..nn.onnx.twins import twin_of
from ..text.chinese import fold
from ..text.labels import CONCRETE, LABELS
from ..text.windows import Windowing
from .batching import Batch
from .hub import pretrained_folder
from .spec import EncoderSpec, spec_of
from .torch_layer import Backprop, device_of, network_of, set_network, torch_forward, torch_layer


@registry.architectures("spacy_dpr.FastEncoder.v1")
def build_fast_encoder(
    width: int = 192,
    depth: int = 4,
    hidden: int = 384,
    pairs: int = 32749,
    embeddings_from: str | None = None,
    window: int = 208,
    before: int = 40,
    after: int = 16,
    causal_share: float = 0.3,
    mixed_precision: bool = True,
) -> Model:
    """A small character Transformer. docs/training.md describes the settings."""
    shape = {"width": width, "depth": depth, "hidden": hidden, "pairs": pairs}
    spec = EncoderSpec(
        windowing=Windowing(window, before, after),
        budget=4096,
        mixed_precision=mixed_precision,
        supports_causal=True,
        causal_share=float(causal_share),
        causal_window=72,
        compile=twin_of,
    )
    init = partial(_init_fast, shape, embeddings_from)
    return torch_layer("fast_encoder", _forward, build=FastEncoder, spec=spec, init=init)


@registry.architectures("spacy_dpr.BertEncoder.v1")
def build_bert_encoder(
    name: str = "google-bert/bert-base-chinese",
    layers: int = 8,
    rank: int = 32,
    window: int = 208,
    before: int = 40,
    after: int = 16,
    causal_share: float = 0.2,
    mixed_precision: bool = True,
    naming_layers: int = 0,
) -> Model:
    """BERT with low-rank adapters. Only the adapters are saved.

    naming_layers: The layers to adapt for a second pass with [MASK] at likely places, or 0.
    """
    spec = EncoderSpec(
        windowing=Windowing(window, before, after),
        budget=2048,
        mixed_precision=mixed_precision,
        supports_causal=True,
        causal_share=float(causal_share),
        compile=twin_of,
    )
    naming = {"naming_layers": naming_layers, "labels": list(LABELS)} if naming_layers else {}
    init = partial(_init_bert, {"name": name, "layers": layers, "rank": rank} | naming)
    return torch_layer("bert_encoder", _forward, build=_adapted_bert, spec=spec, init=init)


def _forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    spec, network = spec_of(layer), network_of(layer)
    rows = batch.rows(device_of(layer), causal_share=spec.causal_share if is_train else 0.0)
    if batch.runtime != "torch" and spec.compile and (twin := spec.compile(network, batch.causal)):
        return twin(network, rows, int8=batch.runtime == "onnx-int8"), lambda gradient: None
    return torch_forward(layer, is_train, rows)


def _init_fast(
    shape: dict[str, int], embeddings_from: str | None, layer: Model, X: Batch, Y: None = None
) -> None:
    if embeddings_from is None:
        texts = {item.doc: item.transcript.text for item in X.items}
        characters = sorted(set(" \n").union(*texts.values()))
        set_network(layer, FastEncoder(characters="".join(characters), **shape))
        return
    bert, pieces = _load_bert(embeddings_from)
    ids = {piece: id_ for piece, id_ in pieces.items() if len(piece) == 1 and fold(piece) == piece}
    ids |= {" ": pieces["，"], "\n": pieces["[SEP]"], "\ufffd": pieces["[UNK]"]}
    characters = sorted(ids)
    network = FastEncoder(characters="".join(characters), **shape)
    vectors = bert.get_input_embeddings().weight.detach().cpu()
    network.start_from(vectors[[ids[character] for character in characters]])
    set_network(layer, network)


def _init_bert(settings: dict[str, Any], layer: Model, X: Batch, Y: None = None) -> None:
    network = _adapted_bert(**settings)
    if isinstance(network, NamingBertEncoder):
        _start_namer(network, settings["name"])
    set_network(layer, network)


def _start_namer(network: NamingBertEncoder, name: str) -> None:
    from transformers import BertForMaskedLM

    with pretrained_folder(name) as folder:
        masked_lm = BertForMaskedLM.from_pretrained(folder)
    # An abstract label has no word of its own, and 这 is the nearest.
    codes = [ord(label[0] if label in CONCRETE else "这") for label in LABELS]
    embeddings = masked_lm.bert.embeddings.word_embeddings.weight[network.table[codes]]
    network.namer.start_from(masked_lm.cls.predictions.transform, embeddings)


def _adapted_bert(*, name: str, **settings: Any) -> BertEncoder:
    require_extra("accurate", "peft")
    kind = NamingBertEncoder if "naming_layers" in settings else BertEncoder
    return kind(*_load_bert(name), name=name, **settings)


def _load_bert(name: str) -> tuple[Any, dict[str, int]]:
    require_extra("accurate", "spacy_transformers")
    from spacy_transformers.layers.transformer_model import huggingface_from_pretrained

    with pretrained_folder(name, 'weights="fast" needs no download.') as folder:
        loaded = huggingface_from_pretrained(folder, {}, {})
    return loaded.transformer, loaded.tokenizer.get_vocab()
