"""The class priors that let a masked language model predict with no training."""

import json
from collections.abc import Mapping, Sequence

import numpy as np

from ..pipeline.serialization import SHIPPED_FOLDER
from .contexts import Context

#: By pair and source pronoun, what is added to each class's logit.
PRIORS = SHIPPED_FOLDER / "translation" / "priors.json"


def read_priors(pair: str) -> dict[str, list[float]]:
    return json.loads(PRIORS.read_bytes())[pair]


def source_pronoun(context: Context) -> str:
    return context.source.words[context.source.centre].lower()


def prior_logits(
    priors: Mapping[str, Sequence[float]], contexts: Sequence[Context]
) -> np.ndarray | float:
    """Return [contexts, classes]. An unknown source word gets the mean of the known ones."""
    if not priors:
        return 0.0
    mean = np.mean(list(priors.values()), axis=0)
    return np.array([priors.get(source_pronoun(context), mean) for context in contexts])
