"""Scores by character offset, so that they do not depend on the tokenizer."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from ..text.conversation import Conversation, Mark
from ..text.labels import ABSTRACT, OPTIONAL, UNNAMED, base_label, person_of
from .extensions import get_dropped_pronouns
from .gold import example_gold

#: What `person_of` gives for the labels that name no one. Found and wrong leave them out.
_NOBODY = {*ABSTRACT, UNNAMED}


class Tally:
    """Counts hits and misses. Every score in the project comes from here."""

    def __init__(self) -> None:
        self.micro, self.place = PRFScore(), PRFScore()
        self.by_label: dict[str, PRFScore] = defaultdict(PRFScore)
        #: (gold label, predicted label) at each place that either marks; None where one does not.
        self.confusions: Counter[tuple[str | None, str | None]] = Counter()

    def add(self, gold: Iterable[Mark], predicted: Iterable[Mark]) -> None:
        """Count one text.

        Gold with no named pronoun counts for place alone. An optional mark is never missed, and a
        prediction that agrees with it is not counted.
        """
        gold_at = {mark.offset: mark.label for mark in gold}
        optional = {(at, base_label(label)) for at, label in gold_at.items() if label in OPTIONAL}
        gold_at = {at: label for at, label in gold_at.items() if label not in OPTIONAL}
        predicted_at = {mark.offset: mark.label for mark in predicted if mark[:2] not in optional}
        self.place.score_set(set(predicted_at), set(gold_at))
        for offset in gold_at | predicted_at:
            gold_label, predicted_label = gold_at.get(offset), predicted_at.get(offset)
            self.confusions[gold_label, predicted_label] += 1
            if gold_label != UNNAMED:
                self._count(gold_label, predicted_label)

    def _count(self, gold: str | None, predicted: str | None) -> None:
        if gold is not None and gold == predicted:
            self.micro.tp += 1
            self.by_label[gold].tp += 1
            return
        if gold is not None:
            self.micro.fn += 1
            self.by_label[gold].fn += 1
        if predicted is not None:
            self.micro.fp += 1
            self.by_label[predicted].fp += 1

    @property
    def f(self) -> float:
        """Micro F, or the F of the places if no gold names its pronoun, as in OntoNotes."""
        return (self.micro if self.micro.tp + self.micro.fn else self.place).fscore

    def _naming(self) -> tuple[int, int, int]:
        """Count the gold marks that name a person, and the predictions there that agree or not."""
        marks = right = wrong = 0
        for (gold, predicted), count in self.confusions.items():
            if gold is None or person_of(gold) in _NOBODY:
                continue
            marks += count
            if predicted is None or person_of(predicted) in _NOBODY:
                continue
            if person_of(predicted) == person_of(gold):
                right += count
            else:
                wrong += count
        return marks, right, wrong

    @property
    def found(self) -> float:
        """The share of the gold marks whose place and person are predicted."""
        marks, right, _ = self._naming()
        return right / max(marks, 1)

    @property
    def wrong(self) -> float:
        """The share of the predictions at a marked place that name another person."""
        _, right, wrong = self._naming()
        return wrong / max(right + wrong, 1)

    def scores(self) -> dict[str, Any]:
        per_type = {label: score.to_dict() for label, score in sorted(self.by_label.items())}
        support = {label: score.tp + score.fn for label, score in self.by_label.items()}
        scores: dict[str, Any] = {"dpr_found": self.found, "dpr_wrong": self.wrong}
        for measure in "prf":
            scores[f"dpr_{measure}"] = self.micro.to_dict()[measure]
            scores[f"dpr_place_{measure}"] = self.place.to_dict()[measure]
            scores[f"dpr_weighted_{measure}"] = sum(
                per_type[label][measure] * count for label, count in support.items()
            ) / max(sum(support.values()), 1)
        # Flat keys, because the training table cannot show a dict.
        scores |= {f"dpr_{label}_f": values["f"] for label, values in per_type.items()}
        return scores | {"dpr_per_type": per_type}


@dataclass(frozen=True)
class Comparison:
    """Gold and predicted marks, utterance by utterance."""

    lines: Sequence[tuple[Sequence[Mark], Sequence[Mark]]]

    @classmethod
    def of(cls, gold: Iterable[Conversation], predicted: Iterable[Conversation]) -> "Comparison":
        def marks(conversations: Iterable[Conversation]) -> list[Sequence[Mark]]:
            return [line.marks for talk in conversations for line in talk.utterances]

        return cls(list(zip(marks(gold), marks(predicted), strict=True)))

    def above(self, threshold: float, certainty: float = 0.0) -> "Comparison":
        """Return a copy with only the predictions that reach these cutoffs."""
        return Comparison(
            [
                (
                    gold,
                    [
                        mark
                        for mark in predicted
                        if mark.score >= threshold and mark.certainty >= certainty
                    ],
                )
                for gold, predicted in self.lines
            ]
        )

    def tally(self) -> Tally:
        tally = Tally()
        for gold, predicted in self.lines:
            tally.add(gold, predicted)
        return tally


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
