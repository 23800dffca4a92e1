"""The pretrained encoder as a Thinc model, from contexts to class scores."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch.nn.utils.rnn import pad_sequence

from ...architectures.hub import pretrained_folder
from ...architectures.spec import LayerSpec
from ...architectures.torch_layer import (
    Backprop,
    device_of,
    has_native_bfloat16,
    network_of,
    set_network,
    torch_forward,
    torch_layer,
)
from ...errors import InputError, require_extra
from ..contexts import Context, Reach, Side
from ..docs import as_contexts
from ..nn.masked_lm import MaskedClassifier
from ..pairs import Pair, normalise, split_tag
from ..sentences import is_placeholder

MASKED_LM = "translation_masked_lm"
_FAMILIES = ("bert", "camembert", "roberta", "xlm-roberta")
#: The spaces that tokenizing added, which the encoder never saw in pretraining.
_ADDED_SPACE = re.compile(r" (?=[.,)]|'\w)|(?<=\w') |(?<=\() ")


@registry.architectures("spacy_dpr.TranslationMaskedLM.v1")
def build_masked_lm(
    name: str = "FacebookAI/xlm-roberta-base",
    layers: int = 4,
    rank: int = 16,
    before: int = 32,
    after: int = 10,
    mixed_precision: bool = True,
) -> Model:
    """A masked language model with adapters. docs/crosslingual.md describes the settings."""
    if min(before, after) < 0:
        raise InputError("expected before and after to be 0 or more words")
    layer = torch_layer(
        MASKED_LM,
        _forward,
        build=_build,
        spec=LayerSpec(budget=1000, mixed_precision=mixed_precision),
        init=partial(_init, {"name": name, "layers": layers, "rank": rank}),
    )
    # The antecedent's gender is in the target, so the source gets half the words.
    layer.attrs["reach"] = Reach((before // 2, after // 2), (before, after), (1, 0))
    return layer


def _load_tokenizer(name: str) -> Any:
    require_extra("accurate", "peft")
    from transformers import AutoTokenizer

    with pretrained_folder(name) as folder:
        return AutoTokenizer.from_pretrained(folder)


def _build(*, name: str, **settings: Any) -> MaskedClassifier:
    tokenizer = _load_tokenizer(name)
    from transformers import AutoModelForMaskedLM

    with pretrained_folder(name) as folder:
        # In bfloat16 on a CPU, the fused attention's backward pass is three times slower.
        pretrained = AutoModelForMaskedLM.from_pretrained(
            folder, attn_implementation="eager", dtype=torch.float32
        )
    if (family := pretrained.config.model_type) not in _FAMILIES:
        raise InputError(f"{name}: expected a model of type {', '.join(_FAMILIES)}, got {family}")
    return MaskedClassifier(pretrained, tokenizer, name=name, **settings)


def _class_pieces(tokenizer: Any, words: Sequence[str]) -> list[int]:
    """Return the pieces that spell these words, with or without a capital or an apostrophe.

    Where no single piece spells any, the first word's first piece stands in.
    """
    forms = [form.rstrip("'") for word in words for form in (word, word.capitalize())]
    spelled = tokenizer(forms, add_special_tokens=False)["input_ids"]
    whole = {ids[0] for ids in spelled if len(ids) == 1} - {tokenizer.unk_token_id}
    return sorted(whole) or spelled[0][:1]


def _init(settings: dict[str, Any], layer: Model, X: Sequence[Context] | None, Y: Pair) -> None:
    tokenizer = _load_tokenizer(settings["name"])
    pieces = [_class_pieces(tokenizer, words) for words in Y.forms.values()]
    set_network(layer, _build(**settings, pieces=pieces))


def _encode(network: MaskedClassifier, side: Side, *, tagged: bool) -> tuple[list[int], int]:
    """Return a side's pieces, and the position of its centre's first one."""
    tokenizer, room = network.tokenizer, (network.longest - 3) // 4

    def pieces(tokens: Sequence[str]) -> list[int]:
        if tagged:
            mask = tokenizer.mask_token
            tokens = [mask if is_placeholder(token) else split_tag(token)[0] for token in tokens]
        text = _ADDED_SPACE.sub("", normalise(" ".join(tokens)))
        return tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]

    before = pieces(side.words[: side.centre])[-room:]
    return before + pieces(side.words[side.centre :])[:room], len(before)


def _forward(layer: Model, inputs: Sequence[Context | Doc], is_train: bool) -> tuple[Any, Backprop]:
    contexts = as_contexts(inputs, layer.attrs["reach"])
    network, device = network_of(layer), device_of(layer)
    tokenizer, rows, centres = network.tokenizer, [], []
    for context in contexts:
        source, pronoun = _encode(network, context.source, tagged=False)
        target, mask = _encode(network, context.target, tagged=True)
        opening = [tokenizer.cls_token_id, *source, tokenizer.sep_token_id]
        rows.append(torch.tensor([*opening, *target, tokenizer.sep_token_id]))
        centres.append((1 + pronoun, len(opening) + mask))
    ids = pad_sequence(rows, batch_first=True, padding_value=tokenizer.pad_token_id).to(device)
    present = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True).to(device)
    mixed = layer.attrs["options"].mixed_precision and has_native_bfloat16(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
        return torch_forward(layer, is_train, ids, present, torch.tensor(centres, device=device))
