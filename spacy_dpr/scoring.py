"""Scores by character offset, so that they do not depend on the tokenizer."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from .annotations import get_dropped_pronouns
from .dialogue import Mark
from .gold import example_gold
from .labels import UNNAMED


class Tally:
    """Counts hits and misses over conversations."""

    def __init__(self) -> None:
        self.micro, self.place = PRFScore(), PRFScore()
        self.by_label: dict[str, PRFScore] = defaultdict(PRFScore)

    def add(self, gold: Iterable[Mark], predicted: Iterable[Mark]) -> None:
        """Count one conversation. Gold with no named pronoun counts for place alone."""
        wanted, found = ({mark[:2] for mark in marks} for marks in (gold, predicted))
        self.place.score_set({at for at, _ in found}, {at for at, _ in wanted})
        unnamed = {offset for offset, label in wanted if label == UNNAMED}
        wanted, found = (
            {mark for mark in marks if mark[0] not in unnamed} for marks in (wanted, found)
        )
        self.micro.score_set(found, wanted)
        for label in {label for _, label in wanted | found}:
            self.by_label[label].score_set(
                *({mark for mark in marks if mark[1] == label} for marks in (found, wanted))
            )

    def scores(self) -> dict[str, Any]:
        per_type = {label: score.to_dict() for label, score in sorted(self.by_label.items())}
        support = {label: score.tp + score.fn for label, score in self.by_label.items()}
        scores: dict[str, Any] = {}
        for measure in "prf":
            scores[f"dpr_{measure}"] = self.micro.to_dict()[measure]
            scores[f"dpr_place_{measure}"] = self.place.to_dict()[measure]
            scores[f"dpr_weighted_{measure}"] = sum(
                per_type[label][measure] * count for label, count in support.items()
            ) / max(sum(support.values()), 1)
        # Flat keys, because the training table cannot show a dict.
        scores |= {f"dpr_{label}_f": values["f"] for label, values in per_type.items()}
        return scores | {"dpr_per_type": per_type}


def score_dropped_pronouns(examples: Iterable[Example], **_: Any) -> dict[str, Any]:
    """Score the examples that have complete gold. With none, every score is None."""
    tally, labelled = Tally(), False
    for example in examples:
        gold = example_gold(example)
        if gold is not None and gold.supervision == "complete":
            records = get_dropped_pronouns(example.predicted)
            tally.add(gold.marks, (Mark(record.offset, record.label) for record in records))
            labelled = True
    return tally.scores() if labelled else dict.fromkeys(tally.scores())


@registry.scorers("spacy_dpr.scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_dropped_pronouns
