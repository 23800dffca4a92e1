"""The shared task's official measures."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from spacy.scorer import PRFScore
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError, error_context
from .docs import predictions_of, to_document
from .pairs import Pair, pair_named
from .sentences import tokens_of
from .taskfile import read_rows, read_sentences


@dataclass
class Confusions:
    pair: Pair
    #: Counts of (gold class, predicted class).
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, gold: Iterable[str], predicted: Iterable[str]) -> None:
        named = self.pair.class_named
        self.counts.update(zip(map(named, gold), map(named, predicted), strict=True))

    def of_class(self, name: str) -> PRFScore:
        hits = self.counts[name, name]
        support = sum(self.counts[name, other] for other in self.pair.classes)
        given = sum(self.counts[other, name] for other in self.pair.classes)
        return PRFScore(tp=hits, fp=given - hits, fn=support - hits)

    @property
    def right(self) -> int:
        return sum(self.counts[name, name] for name in self.pair.classes)

    @property
    def accuracy(self) -> float:
        return self.right / max(self.counts.total(), 1)

    @property
    def macro_recall(self) -> float:
        """The mean over the pair's whole class list. A class that the gold lacks counts 0."""
        return sum(self.of_class(name).recall for name in self.pair.classes) / len(
            self.pair.classes
        )


def score_files(gold: Path, predicted: Path, pair: Pair, encoding: str | None = None) -> Confusions:
    """Compare two five-column files. Of the predictions, only the first column is read."""
    confusions = Confusions(pair)
    gold_rows, predicted_rows = (
        list(read_sentences(gold, pair, encoding)),
        list(read_rows(predicted, encoding)),
    )
    for gold_row, predicted_row in zip_longest(gold_rows, predicted_rows):
        if gold_row is None or predicted_row is None:
            raise InputError(
                f"{gold} has {len(gold_rows)} sentences and {predicted} has {len(predicted_rows)}: "
                "expected one line of predictions for each"
            )
        (gold_place, sentence), (place, columns) = gold_row, predicted_row
        if sentence.placeholders and not sentence.classes:
            raise InputError(f"{gold_place}: the placeholders have no gold classes")
        with error_context(place):
            if len(classes := tokens_of(columns[0])) != len(sentence.classes):
                raise InputError(
                    f"expected {len(sentence.classes)} classes, as in the gold, got {len(classes)}"
                )
            confusions.add(sentence.classes, classes)
    if not confusions.counts:
        raise InputError(f"{gold}: no placeholder to score")
    return confusions


def score_examples(examples: Iterable[Example], *, pair: str, **_: Any) -> dict[str, Any]:
    confusions = Confusions(pair_named(pair))
    for example in examples:
        sentences = to_document(example.reference, confusions.pair).sentences
        labelled = (
            prediction
            for prediction in predictions_of(example.predicted)
            if sentences[prediction.sentence].classes
        )
        gold = (label for sentence in sentences for label in sentence.classes)
        confusions.add(gold, (prediction.label for prediction in labelled))
    scores = {
        "pronoun_macro_recall": confusions.macro_recall,
        "pronoun_accuracy": confusions.accuracy,
        "pronoun_per_type": {
            name: confusions.of_class(name).to_dict() for name in confusions.pair.classes
        },
    }
    return scores if confusions.counts else dict.fromkeys(scores)


@registry.scorers("spacy_dpr.translation_scorer.v1")
def make_scorer() -> Callable[..., dict[str, Any]]:
    return score_examples
