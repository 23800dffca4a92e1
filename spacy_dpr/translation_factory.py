"""The `pronoun_translation` factory.

spaCy imports every factory's module at its start, so this one leaves `crosslingual` alone until
the component is asked for.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from thinc.api import Model

NAME = "pronoun_translation"


@Language.factory(
    NAME,
    assigns=["doc._.pronoun_translations"],
    default_config={
        "model": {"@architectures": "spacy_dpr.TranslationGRU.v1"},
        "pair": "en-fr",
        "balance": "weights",
        "scorer": {"@scorers": "spacy_dpr.translation_scorer.v1"},
    },
    default_score_weights={
        "pronoun_macro_recall": 1.0,
        "pronoun_accuracy": 0.0,
        "pronoun_per_type": None,
    },
)
def make_pronoun_translation(
    nlp: Language,
    name: str,
    model: Model,
    pair: str,
    balance: str,
    scorer: Callable[..., dict[str, Any]] | None,
) -> TrainablePipe:
    from .crosslingual.component import PronounTranslation

    return PronounTranslation(nlp.vocab, model, name, pair=pair, balance=balance, scorer=scorer)
