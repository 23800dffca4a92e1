"""The naming pass: masking the likely places, and joining its scores to the first pass's."""

import random
import re
from collections.abc import Container, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from ..nn.base import CharBatch, full_precision
from ..nn.namer import MASK, Namer
from ..nn.onnx.twins import twin_of
from ..text.labels import OVERT_PATTERN, overt_label
from .batching import Batch

#: A slot gets a mask if some pronoun is this probable there.
_CANDIDATE = 0.1
#: The naming pass's share in the joined logits of who is meant.
_NAMING_SHARE = 0.5
#: Speakers are written out, since BERT's lower layers cannot learn an embedding for them.
_SPEAKERS = "甲乙丙丁戊己"
_WRITTEN = re.compile(f"(?<!其)(?:{OVERT_PATTERN})")
#: Each training window has one of these shares of its written pronouns masked too.
_WRITTEN_SHARES = (0.0, 0.3, 0.5)


def _with_masks(
    rows: CharBatch, masks: Mapping[int, int], longest: int
) -> tuple[CharBatch, list[int]]:
    """Return the rows with a mask at each flat position, in place of that many characters.

    A row keeps its earlier additions if not all fit. The list has the positions that were masked.
    """
    width, built, places, kept = rows.codes.shape[1], [], [], []
    for number, grid in enumerate(torch.stack(rows[:4], dim=-1).tolist()):
        row: list[list[int]] = []
        characters = [columns for columns in grid if columns[0]]
        hidden_until, last_turn = 0, None
        for position, (code, turn, speaker, change) in enumerate(characters):
            flat, room = number * width + position, longest - len(row) - len(characters) + position
            added = (
                f"{_SPEAKERS[:speaker][-1]}:" if speaker and turn != last_turn and room > 2 else ""
            )
            if flat in masks and room > 0:
                added, hidden_until = added + MASK, position + masks[flat]
                places.append((number, len(row) + len(added) - 1))
                kept.append(flat)
            codes = [*map(ord, added), *[code] * (position >= hidden_until)]
            row += ([code, turn, speaker, change] for code in codes)
            last_turn = turn
        built.append(row)
    width = max(map(len, built))
    padded = [row + [[0, row[-1][1], 0, 0]] * (width - len(row)) for row in built]
    grids = torch.tensor(padded, device=rows.codes.device).unbind(-1)
    slots = rows.slots.new_tensor([number * width + position for number, position in places])
    return CharBatch(grids[0], grids[1], grids[2], grids[3], rows.causal, slots), kept


def _candidates(emissions: Tensor) -> Tensor:
    return emissions[:, 0].exp() < 1 - _CANDIDATE


def _columns(namer: Namer, labels: Sequence[str]) -> tuple[list[int], list[int]]:
    """Return the columns of the labels that both passes know, in the first's and the namer's."""
    own = namer.settings["labels"]
    shared = [label for label in labels if label in own]
    return [labels.index(it) + 1 for it in shared], [own.index(it) for it in shared]


def _without_idle_rows(rows: CharBatch) -> CharBatch:
    width = rows.codes.shape[1]
    busy, numbers = (rows.slots // width).unique(return_inverse=True)
    codes, turns, speakers, changes, causal = (tensor[busy] for tensor in rows[:5])
    return CharBatch(codes, turns, speakers, changes, causal, numbers * width + rows.slots % width)


@torch.no_grad()
def join_naming(namer: Namer, batch: Batch, labels: Sequence[str], emissions: Tensor) -> Tensor:
    """Return the emissions, with those of the likely places moved towards the naming pass's."""
    rows = batch.rows(emissions.device)
    masks = dict.fromkeys(rows.slots[_candidates(emissions)].tolist(), 0)
    masked, kept = _with_masks(rows, masks, namer.encoder.longest)
    if not kept:
        return emissions
    masked = _without_idle_rows(masked)
    if batch.runtime != "torch" and (twin := twin_of(namer.encoder, batch.causal)):
        sides = torch.from_numpy(twin(namer.encoder, masked, int8=batch.runtime == "onnx-int8"))
    else:
        sides = namer.encoder(masked)
    logits, slots = namer(sides), torch.searchsorted(rows.slots, rows.slots.new_tensor(kept))
    first, (ours, theirs) = emissions[slots], _columns(namer, labels)

    # A label that the namer lacks keeps its probability.
    known, named = first[:, ours], first.clone()
    joined = torch.lerp(known.log_softmax(-1), logits[:, theirs].log_softmax(-1), _NAMING_SHARE)
    named[:, ours] = joined.log_softmax(-1) + known.logsumexp(-1, keepdim=True)
    return emissions.index_put((slots,), named)


def _written_to_hide(rows: CharBatch, taken: Container[int]) -> dict[int, str]:
    """Choose written pronouns to mask, by flat position."""
    chosen, width = {}, rows.codes.shape[1]
    for number, codes in enumerate(rows.codes.tolist()):
        share = random.choice(_WRITTEN_SHARES)
        for match in _WRITTEN.finditer("".join(map(chr, codes))):
            start, end = (number * width + position for position in match.span())
            if random.random() < share and not any(at in taken for at in range(start, end + 1)):
                chosen[start] = overt_label(match[0])
    return chosen


def naming_loss(
    namer: Namer, rows: CharBatch, labels: Sequence[str], emissions: Tensor, allowed: np.ndarray
) -> Tensor | None:
    """Return the naming pass's loss at the gold's places. The first's candidates are masked too."""
    own, (ours, theirs) = namer.settings["labels"], _columns(namer, labels)
    targets = np.zeros((len(allowed), len(own)), dtype=bool)
    targets[:, theirs] = allowed[:, ours]
    proposed = _candidates(emissions).numpy(force=True)
    chosen = np.flatnonzero(proposed | (allowed[:, 1:].any(1) & ~allowed.all(1)))
    slots = dict(zip(rows.slots[chosen].tolist(), chosen.tolist(), strict=True))
    written = _written_to_hide(rows, slots)
    masks = dict.fromkeys(slots, 0) | {at: len(label) for at, label in written.items()}
    masked, kept = _with_masks(rows, masks, namer.encoder.longest)
    if not kept:
        return None
    one_hot = np.eye(len(own), dtype=bool)
    gold = [one_hot[own.index(written[at])] if at in written else targets[slots[at]] for at in kept]
    is_written = torch.tensor([at in written for at in kept], device=emissions.device)
    sides = namer.encoder(_without_idle_rows(masked))
    with full_precision():
        mask = torch.as_tensor(np.array(gold), device=emissions.device)
        return namer.loss(namer(sides), mask, written=is_written)
