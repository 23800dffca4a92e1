"""From windows of transcripts to the arrays that the networks read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from spacy.tokens import Doc

from ..graph import OPEN, SKIPPED
from ..nn.base import CharBatch
from ..nn.forest import Forest
from ..text.labels import CONCRETE
from ..text.transcript import Ints, Transcript
from ..text.windows import CharRange, Window

CHAINS = ("none", "horizontal", "both")
RUNTIMES = ("onnx-int8", "onnx", "torch")


class DocWindow(NamedTuple):
    """A window, and the index of its Doc."""

    doc: int
    transcript: Transcript
    window: Window

    def slots_in(self, span: CharRange) -> slice:
        """Return the range of the transcript's slots that lie in a span."""
        return slice(*self.transcript.slots.searchsorted(span).tolist())

    @property
    def has_slots(self) -> bool:
        slots = self.slots_in(self.window.output_span)
        return slots.stop > slots.start

    @property
    def length(self) -> int:
        return self.window.encoder_span.end - self.window.encoder_span.start


@dataclass(frozen=True)
class Batch:
    """An encoder's input. It returns one vector for each slot of each `crf_span`."""

    docs: Sequence[Doc]
    items: Sequence[DocWindow]
    #: Whether later turns are hidden.
    causal: bool = False
    #: What a character encoder predicts with on a CPU.
    runtime: str = "torch"

    @cached_property
    def slot_ranges(self) -> list[slice]:
        return [item.slots_in(item.window.crf_span) for item in self.items]

    @cached_property
    def positions(self) -> list[Ints]:
        """For each window, its slots' positions in the transcript."""
        pairs = zip(self.items, self.slot_ranges, strict=True)
        return [item.transcript.slots[slots] for item, slots in pairs]

    @cached_property
    def _grids(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        shape = (len(self.items), max(item.length for item in self.items))
        codes, turns, speakers, changes = np.zeros((4, *shape), dtype=np.int64)
        slots = []
        for row, (item, positions) in enumerate(zip(self.items, self.positions, strict=True)):
            encoder_span, transcript = slice(*item.window.encoder_span), item.transcript
            codes[row, : item.length] = transcript.codes[encoder_span]
            turn = transcript.turns[encoder_span] - transcript.turns[encoder_span.start]
            turns[row, : item.length], turns[row, item.length :] = turn, turn[-1]
            slots.append(positions + (row * shape[1] - encoder_span.start))
            if transcript.speakers[encoder_span].any():
                by_turn = transcript.speakers[encoder_span][
                    turn.searchsorted(np.arange(turn[-1] + 1))
                ]
                numbers, changed = _renumber_speakers(by_turn)
                speakers[row, : item.length] = numbers[turn]
                changes[row, : item.length] = changed[turn]
        return codes, turns, speakers, changes, np.concatenate(slots)

    @property
    def speakers(self) -> Ints:
        """[windows, positions] Speakers, numbered afresh in each window."""
        return self._grids[2]

    def outputs(self, output: np.ndarray) -> Iterator[tuple[DocWindow, slice, np.ndarray]]:
        """Yield each window, the range of its output's slots, and their rows of [slots, ...]."""
        row = 0
        for item, crf_span in zip(self.items, self.slot_ranges, strict=True):
            kept, shift = item.slots_in(item.window.output_span), row - crf_span.start
            yield item, kept, output[kept.start + shift : kept.stop + shift]
            row += crf_span.stop - crf_span.start

    def rows(self, device: torch.device, *, causal_share: float = 0.0) -> CharBatch:
        """Return the padded windows, with later turns hidden in a random share of them."""
        causal = np.full(len(self.items), self.causal)
        if causal_share:
            causal |= np.random.random(len(causal)) < causal_share
        *grids, slots = self._grids
        return CharBatch(
            *(torch.as_tensor(array, device=device) for array in (*grids, causal, slots))
        )

    def slot_kinds(self, device: torch.device) -> torch.Tensor:
        """Return [slots]: the change of speaker, and whether the slot follows its token."""
        codes, _, _, changes, slots = self._grids
        kinds = 2 * changes.ravel()[slots] + (codes.ravel()[slots] <= ord(" "))
        return torch.as_tensor(kinds, device=device)

    def clauses(self, *, labels: Sequence[str], chains: str, refine: bool) -> dict[str, Any]:
        """Return the arguments of `Forest.build`. Label 0 is "no pronoun"; `labels` follow it."""
        lengths, roles, turns = [], [], []
        for item, positions in zip(self.items, self.positions, strict=True):
            transcript = item.transcript
            first, last = transcript.clause_starts.searchsorted(item.window.crf_span)
            starts = transcript.clause_starts[first : last + 1]
            lengths.append(np.diff(positions.searchsorted(starts)))
            roles.append(transcript.roles[first:last])
            turns.append(transcript.turns[starts[:-1]])
        counts = [len(clauses) for clauses in lengths]
        length, role = np.concatenate(lengths), np.concatenate(roles)
        if chains == "none":
            counts = [len(positions) for positions in self.positions]
            length = np.ones(sum(counts), dtype=np.int64)
        if chains != "both" or not refine:
            role = np.full(len(length), OPEN if chains == "both" else SKIPPED)
        else:
            ids = [labels.index(overt) + 1 if overt in labels else OPEN for overt in CONCRETE]
            role = np.where(role >= 0, np.array(ids)[role], role)
        return {
            "lengths": length,
            "roles": role,
            "clause_counts": counts,
            "causal_turns": np.concatenate(turns) if self.causal and chains == "both" else None,
        }

    def forest(self, device: torch.device, **graph: Any) -> Forest:
        """Return the GCRF's graphs, given the arguments of `clauses`."""
        return Forest.build(**self.clauses(**graph), device=device)


def _renumber_speakers(speakers: Ints) -> tuple[Ints, Ints]:
    """Return `CharBatch`'s `speakers` and `changes` for a window's turns."""
    renumbered, numbers, changes, previous = {0: 0}, [], [], 0
    for speaker in speakers.tolist():
        number = renumbered.setdefault(speaker, len(renumbered))
        numbers.append(number)
        if number and previous:
            changes.append(1 if number == previous else 2)
        else:
            changes.append(0)
        previous = number
    return np.array(numbers), np.array(changes)


class _HasLength(Protocol):
    @property
    def length(self) -> int: ...


_Window = TypeVar("_Window", bound=_HasLength)


def group_by_length(
    items: Iterable[_Window], budget: int, *, evenly: bool = True
) -> Iterator[list[_Window]]:
    """Group windows of like length, so that each padded group has at most `budget` positions.

    evenly: Whether to end a group early when it would be much padded.
    """
    group: list[_Window] = []
    for item in sorted(items, key=lambda item: -item.length):
        padded = len(group) * group[0].length if group else 0
        if group and (
            padded + group[0].length > budget
            or (evenly and padded > budget / 8 and item.length < 0.8 * group[0].length)
        ):
            yield group
            group = []
        group.append(item)
    if group:
        yield group
