"""Counts over labelled conversations."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..text.chinese import fold
from ..text.conversation import Conversation, Mark, Utterance
from ..text.labels import OPTIONAL
from ..text.transcript import CLAUSE_ENDS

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


def _speaker_change(earlier: Utterance, later: Utterance) -> str:
    same, changed, unknown = CHANGES
    if not (earlier.speaker and later.speaker):
        return unknown
    return same if earlier.speaker == later.speaker else changed


def count(conversations: Iterable[Conversation]) -> Statistics:
    counts = Statistics()
    for conversation in conversations:
        lines = [
            replace(line, marks=tuple(mark for mark in line.marks if mark.label not in OPTIONAL))
            for line in conversation.utterances
        ]
        for line in lines:
            counts.utterances += 1
            counts.marks += len(line.marks)
            counts.utterance_initial += _opening(line) is not None
            padded = f" {fold(line.text)} "
            counts.clause_initial += sum(
                padded[at] in CLAUSE_ENDS and padded[at + 1] != " " for at, *_ in line.marks
            )
        for earlier, later in pairwise(lines):
            if (first := _opening(earlier)) and (second := _opening(later)):
                counts.pairs[_speaker_change(earlier, later)][first.label, second.label] += 1
    return counts
