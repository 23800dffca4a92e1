"""The encoders that read characters: `fast` and `accurate`."""

from functools import partial
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..errors import require_extra
from ..nn.bert import BertEncoder
from ..nn.fast import FastEncoder
from ..nn.onnx import bert as compiled_bert
from ..nn.onnx import fast as compiled_fast
from ..text.chinese import fold
from ..text.windows import Windowing
from .batching import Batch
from .hub import reading_the_hub
from .spec import Options
from .torch_layer import Backprop, device_of, network_of, run, set_network, torch_layer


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
    windowing = Windowing(window, before, after)
    options = Options(windowing, 4096, float(causal_share), mixed_precision, causal_window=72)
    init = partial(_init_fast, shape, embeddings_from)
    return torch_layer("fast_encoder", _forward, build=FastEncoder, options=options, init=init)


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
) -> Model:
    """BERT with low-rank adapters. Only the adapters are saved."""
    options = Options(Windowing(window, before, after), 2048, float(causal_share), mixed_precision)
    init = partial(_init_bert, {"name": name, "layers": layers, "rank": rank})
    return torch_layer("bert_encoder", _forward, build=_adapted_bert, options=options, init=init)


def can_compile(layer: Model, causal: bool) -> bool:
    """Tell whether an encoder can predict through ONNX Runtime."""
    if layer.name not in ("fast_encoder", "bert_encoder") or device_of(layer).type != "cpu":
        return False
    return layer.name == "fast_encoder" or (
        not causal and compiled_bert.supports(network_of(layer))
    )


def _forward(layer: Model, batch: Batch, is_train: bool) -> tuple[Any, Backprop]:
    share = layer.attrs["options"].causal_share if is_train else 0.0
    rows = batch.rows(device_of(layer), causal_share=share)
    if batch.runtime == "torch":
        return run(layer, is_train, rows)
    # A window's int8 scales depend on all of it, so later turns would not be wholly hidden.
    int8 = batch.runtime == "onnx-int8" and not batch.causal
    compiled = compiled_fast if layer.name == "fast_encoder" else compiled_bert
    return compiled.encode(network_of(layer), rows, int8=int8), lambda gradient: None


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
    set_network(layer, _adapted_bert(**settings))


def _adapted_bert(*, name: str, layers: int, rank: int) -> BertEncoder:
    require_extra("accurate", "peft")
    return BertEncoder(*_load_bert(name), name=name, layers=layers, rank=rank)


def _load_bert(name: str) -> tuple[Any, dict[str, int]]:
    require_extra("accurate", "spacy_transformers")
    from spacy_transformers.layers.transformer_model import huggingface_from_pretrained

    with reading_the_hub(name, 'weights="fast" needs no download.'):
        loaded = huggingface_from_pretrained(name, {}, {})
    return loaded.transformer, loaded.tokenizer.get_vocab()
