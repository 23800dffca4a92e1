"""Cutting a transcript into windows of bounded size."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .transcript import Transcript

#: A longer utterance counts as several when windows are measured in utterances.
LONGEST_UTTERANCE = 128


class CharRange(NamedTuple):
    """Positions `start` to `end` of a transcript. Both are clause boundaries."""

    start: int
    end: int


class Window(NamedTuple):
    """What the encoder reads, what the GCRF covers, and the part whose labels are kept."""

    encoder_span: CharRange
    crf_span: CharRange
    output_span: CharRange


def utterance_starts(transcript: Transcript, span: CharRange) -> list[int]:
    """Return where each utterance, or part of a long one, starts, then the span's end."""
    clauses = transcript.clause_starts
    first, last = clauses.searchsorted(span)
    starts = [span.start]
    for start, end in zip(clauses[first + 1 : last], clauses[first + 2 : last + 1], strict=True):
        if transcript.text[start - 1] == "\n" or end - starts[-1] > LONGEST_UTTERANCE:
            starts.append(int(start))
    return [*starts, span.end]


@dataclass(frozen=True)
class Windowing:
    """The size of a window's output and of its context, in characters or in utterances."""

    size: int
    before: int
    after: int
    in_utterances: bool = False

    def __post_init__(self) -> None:
        if self.size < 1 or min(self.before, self.after) < 0:
            raise ValueError(f"expected a positive window and no negative context, got {self}")

    def cut(
        self, transcript: Transcript, lookahead: int | None = None, origin: int = 0
    ) -> Iterator[Window]:
        """Yield windows whose outputs tile the transcript. Later text never moves their starts.

        With `lookahead`, an output stays inside one utterance and its window ends at most that many
        utterances later. The first output starts at `origin`, which is where an earlier one did.
        """
        if not transcript.text:
            return
        cuts = self._cuts(transcript)
        measure = range(len(cuts)) if self.in_utterances else cuts
        turns = transcript.turns[cuts[:-1]].tolist()

        def reach(cut: int, budget: int) -> int:
            return bisect_right(measure, measure[cut] + budget) - 1

        start = bisect_left(cuts, origin)
        while start < len(turns):
            # The first window has no context before it, so its output takes that room.
            spare = self.before if start == 0 and not self.in_utterances else 0
            end = max(reach(start, self.size + spare), start + 1)
            before, last = self.before, reach(end, self.after)
            if lookahead is not None:
                end = min(end, bisect_right(turns, turns[start]))
                last = min(last, bisect_right(turns, turns[start] + lookahead))
                before = max(before, (self.size + self.before) // 2)
                last = min(last, reach(end, max(self.after, self.size // 4)))
            first = bisect_left(measure, measure[start] - before)
            read, output = CharRange(cuts[first], cuts[last]), CharRange(cuts[start], cuts[end])
            yield Window(read, output if self.in_utterances else read, output)
            start = end

    def _cuts(self, transcript: Transcript) -> list[int]:
        if self.in_utterances:
            return utterance_starts(transcript, CharRange(0, len(transcript.text)))
        return transcript.clause_starts.tolist()

    def resume_point(self, transcript: Transcript, last: Window) -> int:
        """Return where what a live chat must keep of a transcript starts, given its last window."""
        cuts = self._cuts(transcript)
        # Keep one extra piece: `cut` enlarges a window that starts at 0.
        return cuts[max(bisect_left(cuts, last.encoder_span.start) - 1, 0)]


#: The default of the encoders that read characters.
CHARACTER_WINDOWS = Windowing(size=208, before=40, after=16)
