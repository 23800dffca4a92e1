"""Where in a transcript a referent may be needed, and where it may be found."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .labels import THIRD_PERSON_PATTERN
from .transcript import Ints, Transcript

#: Earlier turns that a pronoun can look back to.
LOOKBACK = 10
#: Of a longer turn, only this many characters at its start and at its end are in reach.
HEAD, TAIL = 800, 200
#: The slots that a name can cover.
LONGEST_NAME = 16
#: The number of values of each of `Antecedents.features`.
FEATURE_SIZES = (3 * (LOOKBACK + 1), 4, 4, 3, 3, 10)

_LONGEST_SENTENCE = 96
_SENTENCE_END = re.compile(r"[。!?\n][^\w\n]*\n?")
_WRITTEN = re.compile(THIRD_PERSON_PATTERN)
# These are safe to write into any file format, and none starts a spreadsheet's formula.
_NAME_PART = re.compile(r"(?:[^\W_]|[·・•.+#/_-]|(?<=[a-z0-9]) (?=[a-z0-9]))+")


def within_reach(text: str) -> str:
    """Return the part of an earlier turn that later ones can point to."""
    return text if len(text) <= HEAD + TAIL + 1 else f"{text[:HEAD]}…{text[-TAIL:]}"


@dataclass(frozen=True)
class Antecedents:
    """A transcript's sentences, written pronouns and possible names, all as slot indices."""

    transcript: Transcript

    @cached_property
    def sentence_starts(self) -> Ints:
        """The position where each sentence starts, then the end. A long one is cut at a clause."""
        text, starts = self.transcript.text, [0]
        clauses = self.transcript.clause_starts.tolist()
        for before, start in pairwise(clauses):
            if _SENTENCE_END.search(text, before, start) or start - starts[-1] > _LONGEST_SENTENCE:
                starts.append(start)
        return np.array(starts)

    @cached_property
    def sentence_slots(self) -> Ints:
        """Each sentence's first slot, then the number of slots."""
        return self.transcript.slots.searchsorted(self.sentence_starts)

    @cached_property
    def editable(self) -> np.ndarray:
        """For each slot: whether a name may be written there."""
        transcript = self.transcript
        return transcript.editable[transcript.turns[transcript.slots]] & ~transcript.frozen

    @cached_property
    def written(self) -> dict[int, str]:
        """The third-person pronouns that stand as words, by slot."""
        slots = self.transcript.slots
        return {
            slot: match[0]
            for match in _WRITTEN.finditer(self.transcript.text)
            for slot in range(*slots.searchsorted([match.start(), match.start() + 1]))
            if self.editable[slot]
        }

    @cached_property
    def name_room(self) -> Ints:
        """For each slot: the most slots that a name which starts there can cover."""
        text, slots = self.transcript.text, self.transcript.slots
        ends = np.zeros(len(text), dtype=np.int64)
        for match in _NAME_PART.finditer(text):
            ends[match.start() : match.end()] = match.end()
        room = slots.searchsorted(ends[slots], side="right") - 1 - np.arange(len(slots))
        opens = np.char.isalnum(self.transcript.codes[slots].astype(np.uint32).view("U1"))
        return room.clip(0, LONGEST_NAME) * opens

    @cached_property
    def _turn_starts(self) -> Ints:
        turns = self.transcript.turns
        return turns.searchsorted(np.arange(turns[-1] + 2))

    def in_reach(self, sentence: int) -> Ints:
        """Return the slots before a sentence that can be part of its referents."""
        start, slots = self.sentence_starts[sentence], self.transcript.slots
        turn = self.transcript.turns[start]
        edges = [*self._turn_starts[max(turn - LOOKBACK, 0) : turn + 1].tolist(), start]
        ranges = []
        for first, end in pairwise(edges):
            middle = min(first + HEAD, end)
            ranges += [(first, middle), (max(middle, end - TAIL), end)]
        return np.concatenate([np.arange(*pair) for pair in slots.searchsorted(ranges).tolist()])

    @cached_property
    def _bigrams(self) -> Ints:
        """For each position, a number for its character and the next. The last stands for none."""
        codes = self.transcript.codes
        return np.append(codes[:-1] << 16 | codes[1:], [0, 0])

    def features(self, sentence: int, reach: Ints) -> Ints:
        """Return [slots in reach, features]: what the encoder's windows may be too short to see."""
        transcript = self.transcript
        start, end = self.sentence_starts[sentence : sentence + 2]
        positions = transcript.slots[reach]
        speakers, own = transcript.speakers[positions], transcript.speakers[start]
        voices = np.where((speakers == 0) | (own == 0), 0, np.where(speakers == own, 1, 2))
        turns = transcript.turns[start] - transcript.turns[positions]
        # The two characters that would open a name at each slot, and the two that would close one.
        pairs = self._bigrams[np.stack([positions, positions - 2])]
        known = np.sort(pairs[0])
        repeats = known.searchsorted(pairs, side="right") - known.searchsorted(pairs)
        echoed = (pairs[..., None] == self._bigrams[start:end]).any(-1)
        latest = transcript.turns[start] - (start == self._turn_starts[transcript.turns[start]])
        recent = np.sort(pairs[0, transcript.turns[positions] == latest])
        lately = recent.searchsorted(pairs, side="right") > recent.searchsorted(pairs)
        return np.stack(
            [
                3 * turns + voices,
                *(repeats - 1).clip(0, 3),
                *np.where(echoed, 2, lately),
                np.log2(start - positions).astype(np.int64).clip(0, 9),
            ],
            axis=1,
        )

    def name(self, slot: int, width: int) -> str:
        """Return the folded text of `width` slots."""
        start, end = self.transcript.slots[[slot, slot + width]]
        return self.transcript.text[start:end]
