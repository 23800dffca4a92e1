"""The spaCy factories of the components.

spaCy imports every factory's module at its start, so this one leaves `crosslingual` alone until
its component is asked for.
"""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from thinc.api import Model

from .architectures.batching import RUNTIMES
from .pipeline.dropped_pronouns import DroppedPronouns
from .pipeline.pronoun_referents import PronounReferents


@Language.factory(
    "dropped_pronouns",
    assigns=[
        "token._.dropped_pronoun",
        "token._.dropped_pronoun_after",
        "doc._.dropped_pronouns",
        "doc._.restored_text",
        "doc._.restoration",
    ],
    default_config={
        "model": None,
        "weights": "fast",
        "threshold": None,
        "certainty": None,
        "lookahead": None,
        "runtime": RUNTIMES[0],
        "spans_key": None,
        "scorer": {"@scorers": "spacy_dpr.scorer.v1"},
    },
    default_score_weights={
        "dpr_f": 1.0,
        "dpr_p": 0.0,
        "dpr_r": 0.0,
        "dpr_found": 0.0,
        "dpr_wrong": 0.0,
        "dpr_weighted_f": 0.0,
        # The training table would cut these two to the same heading as the one above.
        "dpr_weighted_p": None,
        "dpr_weighted_r": None,
        "dpr_place_f": 0.0,
        "dpr_per_type": None,
    },
)
def make_dropped_pronouns(
    nlp: Language,
    name: str,
    model: Model | None,
    weights: str,
    threshold: float | None,
    certainty: float | None,
    lookahead: int | None,
    runtime: str,
    spans_key: str | None,
    scorer: Callable[..., dict[str, Any]] | None,
) -> DroppedPronouns:
    return DroppedPronouns(
        nlp.vocab,
        model,
        name,
        weights=weights,
        threshold=threshold,
        certainty=certainty,
        lookahead=lookahead,
        runtime=runtime,
        spans_key=spans_key,
        scorer=scorer,
    )


@Language.factory(
    "pronoun_referents",
    assigns=["doc._.pronoun_referents", "doc._.resolved_text"],
    default_config={
        "model": None,
        "threshold": None,
        "scorer": {"@scorers": "spacy_dpr.referent_scorer.v1"},
    },
    default_score_weights={"referent_f": 1.0, "referent_p": 0.0, "referent_r": 0.0},
)
def make_pronoun_referents(
    nlp: Language,
    name: str,
    model: Model | None,
    threshold: float | None,
    scorer: Callable[..., dict[str, Any]] | None,
) -> PronounReferents:
    return PronounReferents(nlp.vocab, model, name, threshold=threshold, scorer=scorer)


@Language.factory(
    "pronoun_translation",
    assigns=["doc._.pronoun_translations"],
    default_config={
        "model": {"@architectures": "spacy_dpr.TranslationGRU.v1"},
        "pair": "en-fr",
        "balance": "weights",
        "weights": None,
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
    weights: str | None = None,
) -> TrainablePipe:
    from .crosslingual.component import PronounTranslation

    return PronounTranslation(
        nlp.vocab, model, name, pair=pair, balance=balance, weights=weights, scorer=scorer
    )
