"""The development sets that choose between models, and that set the shipped defaults."""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from spacy.language import Language

from scripts.common.mzprt_eval import compare, read_split
from spacy_dpr.cli.common import note
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.loading import component_of
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.text.labels import CONCRETE
from spacy_dpr.training.threshold import THRESHOLDS, best_cutoffs, best_threshold, compare_at_lowest

#: Mean F is measured at this threshold, with no limit on certainty.
F_THRESHOLD = 0.2
#: The limits on the development sets leave a margin below the 12% and 5% meant for unseen text.
#: Wrong has a standard error of about 1.4 points there.
_MAX_WRONG = 0.1
_MAX_CHANGED = 0.04


def pooled(comparisons: Iterable[Comparison]) -> Comparison:
    return Comparison([line for comparison in comparisons for line in comparison.lines])


def share_of_lines(comparison: Comparison, labels: Container[str]) -> float:
    """Return the share of utterances that are given one of these labels."""
    return mean(any(mark.label in labels for mark in marks) for _, marks in comparison.lines) * 1.0


@dataclass(frozen=True)
class Development:
    """A pipeline's predictions on each set, down to the lowest cutoffs."""

    #: mZPRT's development split, by domain.
    human: dict[str, Comparison]
    #: The model-labelled sets, by their files' names.
    written: dict[str, Comparison]

    @classmethod
    def of(cls, nlp: Language, public: Path, folder: Path) -> "Development":
        with component_of(nlp).using(threshold=THRESHOLDS[0], certainty=0.0):
            human = {name: compare(nlp, gold) for name, gold in read_split(public, "dev").items()}
        paths = sorted(folder.glob("*.txt"))
        return cls(human, {it.stem: compare_at_lowest(nlp, read_labelled(it)) for it in paths})

    @property
    def mean_f(self) -> float:
        return mean(domain.above(F_THRESHOLD).tally().f for domain in self.human.values())

    def changed(self, threshold: float, certainty: float) -> float:
        """Return the share of the lines that need nothing and get a pronoun."""
        return share_of_lines(self.written["leave-alone"].above(threshold, certainty), CONCRETE)

    def orders_misread(self, threshold: float, certainty: float) -> float:
        """Return the share of subjectless orders that are given 我 or 我们 where gold has none."""
        lines = self.written["orders"].above(threshold, certainty).lines
        unmarked = [
            (gold, [mark for mark in marks if mark[:2] not in {it[:2] for it in gold}])
            for gold, marks in lines
        ]
        return share_of_lines(Comparison(unmarked), ("我", "我们"))

    def defaults(self) -> tuple[float, float]:
        """Return the threshold and certainty that find the most within both limits."""
        human, lowest = pooled(self.human.values()), best_threshold(list(self.human.values()))
        for start in range(THRESHOLDS.index(lowest), len(THRESHOLDS)):
            threshold, certainty = best_cutoffs(human, THRESHOLDS[start:], _MAX_WRONG)
            if self.changed(threshold or 0.0, certainty) <= _MAX_CHANGED:
                break
        else:
            note("warning: no setting leaves enough of the lines that need nothing alone")
        if human.above(threshold or 0.0, certainty).tally().wrong > _MAX_WRONG:
            note(f"warning: no setting keeps wrong within {_MAX_WRONG:.0%}")
        return threshold or 0.0, certainty
