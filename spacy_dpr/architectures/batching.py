"""From windows of transcripts to the arrays that the networks read."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import torch
from spacy.tokens import Doc

from ..graph import OPEN, SKIPPED
from ..nn.base import Rows
from ..nn.forest import Forest
from ..text.labels import CONCRETE
from ..text.transcript import Ints, Transcript
from ..text.windows import Stretch, Window

CHAINS = ("none", "horizontal", "both")
RUNTIMES = ("onnx-int8", "onnx", "torch")


class Item(NamedTuple):
    """A window, and the index of its Doc."""

    doc: int
    transcript: Transcript
    window: Window

    def slots_in(self, stretch: Stretch) -> slice:
        """Return the range of the transcript's slots that lie in a stretch."""
        return slice(*self.transcript.slots.searchsorted(stretch).tolist())

    @property
    def length(self) -> int:
        return self.window.seen.end - self.window.seen.start


@dataclass(frozen=True)
class Batch:
    """An encoder's input. It returns one vector for each slot of each `chained` stretch."""

    docs: Sequence[Doc]
    items: Sequence[Item]
    #: Whether later turns are hidden.
    causal: bool = False
    #: What a character encoder predicts with on a CPU.
    runtime: str = "torch"

    @cached_property
    def slot_ranges(self) -> list[slice]:
        return [item.slots_in(item.window.chained) for item in self.items]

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
            seen, transcript = slice(*item.window.seen), item.transcript
            codes[row, : item.length] = transcript.codes[seen]
            turn = transcript.turns[seen] - transcript.turns[seen.start]
            turns[row, : item.length], turns[row, item.length :] = turn, turn[-1]
            slots.append(positions + (row * shape[1] - seen.start))
            if transcript.speakers[seen].any():
                by_turn = transcript.speakers[seen][turn.searchsorted(np.arange(turn[-1] + 1))]
                numbers, changed = _anonymous(by_turn)
                speakers[row, : item.length] = numbers[turn]
                changes[row, : item.length] = changed[turn]
        return codes, turns, speakers, changes, np.concatenate(slots)

    @property
    def speakers(self) -> Ints:
        """[windows, positions] Speakers, numbered afresh in each window."""
        return self._grids[2]

    def cores(self, output: np.ndarray) -> Iterator[tuple[Item, slice, np.ndarray]]:
        """Yield each window, the range of its core's slots, and their rows of [slots, ...]."""
        row = 0
        for item, chained in zip(self.items, self.slot_ranges, strict=True):
            core, shift = item.slots_in(item.window.core), row - chained.start
            yield item, core, output[core.start + shift : core.stop + shift]
            row += chained.stop - chained.start

    def rows(self, device: torch.device, *, causal_share: float = 0.0) -> Rows:
        """Return the padded windows, with later turns hidden in a random share of them."""
        causal = np.full(len(self.items), self.causal)
        if causal_share:
            causal |= np.random.random(len(causal)) < causal_share
        *grids, slots = self._grids
        return Rows(*(torch.as_tensor(array, device=device) for array in (*grids, causal, slots)))

    def slot_kinds(self, device: torch.device) -> torch.Tensor:
        """Return [slots]: the change of speaker, and whether the slot follows its token."""
        codes, _, _, changes, slots = self._grids
        kinds = 2 * changes.ravel()[slots] + (codes.ravel()[slots] <= ord(" "))
        return torch.as_tensor(kinds, device=device)

    def forest(
        self, device: torch.device, *, labels: Sequence[str], chains: str, refine: bool
    ) -> Forest:
        """Return the GCRF's graphs. Label 0 is "no pronoun", and `labels` follow it."""
        lengths, roles, turns = [], [], []
        for item, positions in zip(self.items, self.positions, strict=True):
            transcript = item.transcript
            first, last = transcript.clause_starts.searchsorted(item.window.chained)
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
        return Forest.build(
            lengths=length,
            roles=role,
            clause_counts=counts,
            causal_turns=np.concatenate(turns) if self.causal and chains == "both" else None,
            device=device,
        )


def _anonymous(speakers: Ints) -> tuple[Ints, Ints]:
    """Number the turns' speakers in order of appearance, and say where the speaker changes."""
    seen = {0: 0}
    numbers = np.array([seen.setdefault(speaker, len(seen)) for speaker in speakers.tolist()])
    previous = np.concatenate([[0], numbers[:-1]])
    return numbers, (numbers * previous > 0) * (1 + (numbers != previous))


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
