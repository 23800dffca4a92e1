"""Counts over labelled conversations."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from ..characters import fold
from ..dialogue import Conversation, Mark, Utterance, flatten
from ..graph import CLAUSE_ENDS

NONE = "none"
CHANGES = ("same speaker", "speaker changes", "speakers unknown")


@dataclass
class Statistics:
    utterances: int = 0
    marks: int = 0
    #: Marks with nothing but punctuation before them in their utterance, and in their clause.
    utterance_initial: int = 0
    clause_initial: int = 0
    #: Labels that open two consecutive utterances, for each of `CHANGES`.
    pairs: dict[str, Counter[tuple[str, str]]] = field(
        default_factory=lambda: {change: Counter() for change in CHANGES}
    )


def _opening(utterance: Utterance) -> Mark | None:
    first = utterance.marks[0] if utterance.marks else None
    return first if first and not fold(utterance.text[: first.offset]).strip(CLAUSE_ENDS) else None


def count(conversations: Iterable[Conversation]) -> Statistics:
    counts = Statistics()
    for conversation in conversations:
        for line in conversation.utterances:
            counts.utterances += 1
            counts.marks += len(line.marks)
            counts.utterance_initial += _opening(line) is not None
            padded = f" {fold(line.text)} "
            counts.clause_initial += sum(
                padded[at] in CLAUSE_ENDS and padded[at + 1] != " " for at, _, _ in line.marks
            )
        for earlier, later in pairwise(conversation.utterances):
            if (first := _opening(earlier)) and (second := _opening(later)):
                known = earlier.speaker and later.speaker
                change = CHANGES[earlier.speaker != later.speaker if known else 2]
                counts.pairs[change][first.label, second.label] += 1
    return counts


def confusions(
    gold: Iterable[Conversation], predicted: Iterable[Conversation]
) -> Counter[tuple[str, str]]:
    """Count (gold, predicted) labels at each place that either marks."""
    counter: Counter[tuple[str, str]] = Counter()
    for pair in zip(gold, predicted, strict=True):
        wanted, found = ({at: label for at, label, _ in flatten(each)[1]} for each in pair)
        counter.update((wanted.get(at, NONE), found.get(at, NONE)) for at in wanted | found)
    return counter
