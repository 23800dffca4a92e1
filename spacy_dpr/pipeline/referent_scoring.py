"""Scoring referents by turn. A name counts wherever in its turn it is put."""

from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from ..text.conversation import Referent
from .extensions import annotated_turns
from .referent_gold import read_gold_referents

#: The gold and the predicted referents of a labelled turn.
TurnReferents = tuple[tuple[Referent, ...], tuple[Referent, ...]]


def compare_referents(examples: Iterable[Example]) -> list[TurnReferents]:
    return [
        (gold[turn.turn.start], turn.referents)
        for example in examples
        if (gold := read_gold_referents(example.reference))
        for turn in annotated_turns(example.predicted)
        if turn.turn.start in gold
    ]


def tally_referents(turns: Iterable[TurnReferents], threshold: float = 0.0) -> PRFScore:
    score = PRFScore()
    for gold, predicted in turns:
        names = {referent.name for referent in predicted if referent.score >= threshold}
        score.score_set(names, {referent.name for referent in gold})
    return score


def score_referents(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Score the labelled turns. With none, every score is None."""
    turns = compare_referents(examples)
    scores = tally_referents(turns).to_dict()
    return {f"referent_{name}": value if turns else None for name, value in scores.items()}


@registry.scorers("spacy_dpr.referent_scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_referents
