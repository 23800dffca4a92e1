"""What training changed, on the user's own data and on general chat."""

from collections.abc import Sequence
from typing import NamedTuple

from spacy.language import Language

from ..pipeline.loading import component_of, load_pipeline
from ..text.conversation import Conversation
from .threshold import best_threshold, compare_at_lowest

#: A smaller gain in F counts as none.
_LEAST_GAIN = 0.005


class Figures(NamedTuple):
    #: At the threshold that suits the data best, so that tuning alone shows no gain.
    f: float
    #: At the pipeline's defaults.
    found: float
    wrong: float

    @classmethod
    def of(cls, nlp: Language, gold: Sequence[Conversation]) -> "Figures":
        comparison = compare_at_lowest(nlp, gold)
        threshold, certainty = component_of(nlp).cutoffs
        default = comparison.above(threshold or 0.0, certainty).tally()
        best = comparison.above(best_threshold([comparison])).tally()
        return cls(best.f, default.found, default.wrong)

    def improves_on(self, before: "Figures") -> bool:
        return self.f >= before.f + _LEAST_GAIN


def starting_point(nlp: Language) -> tuple[str, Language]:
    """Return the name and pipeline that `nlp` was tuned from, or else the default weights."""
    settings = nlp.config["initialize"]["components"].get(component_of(nlp).name, {})
    source = settings.get("source") or "fast"
    return source, load_pipeline(source)
