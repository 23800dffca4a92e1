"""The systems that are compared."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import spacy
from spacy.language import Language
from spacy.training import Example
from thinc.api import get_torch_default_device

from ..errors import MissingDependencyError
from ..pipeline.dropped_pronouns import NAME
from ..pipeline.loading import component_of
from ..pipeline.referent_gold import REFERENTS_KEY
from ..text.labels import LABELS
from .tagger import BERT, BertTagger


def _shipped(texts: Sequence[str], **config: str) -> Language:
    nlp = spacy.blank("zh")
    nlp.add_pipe(NAME, config=config)
    return nlp


def _with_referents(texts: Sequence[str]) -> Language:
    nlp = _shipped(texts)
    nlp.add_pipe(REFERENTS_KEY)
    return nlp


def _paper(texts: Sequence[str]) -> Language:
    """The model of configs/paper.cfg, untrained."""
    encoder = {"@architectures": "spacy_dpr.PaperEncoder.v1"}
    model = {"@architectures": "spacy_dpr.TransformerGCRF.v1", "encoder": encoder}
    nlp = spacy.blank("zh")
    nlp.add_pipe(NAME, config={"model": model})
    examples = [Example(doc, doc) for doc in map(nlp.make_doc, texts)]
    component_of(nlp).initialize(lambda: examples, labels=list(LABELS))
    return nlp


def _spacy_pipeline(texts: Sequence[str]) -> Language:
    if find_spec("zh_core_web_sm") is None:
        raise MissingDependencyError("zh_core_web_sm is not installed")
    return spacy.util.load_model_from_package("zh_core_web_sm")


#: Each makes something with spaCy's `pipe` method, given the text that it will read.
BENCHMARKED: dict[str, Callable[[Sequence[str]], Any]] = {
    "fast": _shipped,
    "fast-onnx": partial(_shipped, runtime="onnx"),
    "fast-torch": partial(_shipped, runtime="torch"),
    "referents": _with_referents,
    "accurate": partial(_shipped, weights="accurate"),
    "accurate-torch": partial(_shipped, weights="accurate", runtime="torch"),
    "bert-tagger": lambda texts: BertTagger(BERT, get_torch_default_device()),
    "paper": _paper,
    "zh_core_web_sm": _spacy_pipeline,
}
