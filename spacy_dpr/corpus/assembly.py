"""Putting the labelled corpus together, and splitting it by conversation."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from ..dialogue import Conversation, Mark, Utterance
from ..errors import InputError
from ..formats.decoding import read_text
from ..labels import LABELS
from .public import Dialogue, read_public


def read_label_table(path: Path) -> dict[str, tuple[Mark, ...]]:
    """Read `utterance_id<TAB>offset:label offset:label` rows, below a header."""
    table: dict[str, tuple[Mark, ...]] = {}
    for number, row in enumerate(read_text(path).splitlines()[1:], 2):
        if not row.strip():
            continue
        key, *cells = row.split()
        pairs = [cell.partition(":") for cell in cells]
        if not all(offset.isdecimal() and label in LABELS for offset, _, label in pairs):
            raise InputError(f"{path}:{number}: expected marks as offset:label, got {row!r}")
        if key in table:
            raise InputError(f"{path}:{number}: {key} is listed twice")
        table[key] = tuple(sorted(Mark(int(offset), label) for offset, _, label in pairs))
    return table


def unlabelled(dialogue: Dialogue) -> Conversation:
    return Conversation(tuple(Utterance(line.text, line.speaker) for line in dialogue), "partial")


def join_labels(table_path: Path, public: Path) -> Iterator[Conversation]:
    """Yield the dialogues that a table labels. The table is named after its public corpus."""
    table = read_label_table(table_path)
    for dialogue in read_public(table_path.stem, public):
        if not all(line.id in table for line in dialogue):
            continue
        utterances = tuple(
            Utterance(line.text, line.speaker, table.pop(line.id)) for line in dialogue
        )
        for line, utterance in zip(dialogue, utterances, strict=True):
            if any(mark.offset > len(line.text) for mark in utterance.marks):
                raise InputError(f"{table_path}: a mark of {line.id} lies past the end of its line")
        yield Conversation(utterances)
    if table:
        raise InputError(f"{table_path}: {next(iter(table))} is in no wholly labelled dialogue")


def draw(conversation: Conversation) -> float:
    """Return a number from 0 to 1 that depends on the text alone, for stable splits."""
    text = "\n".join(utterance.text for utterance in conversation.utterances)
    return int(hashlib.sha256(text.encode()).hexdigest()[:8], 16) / 16**8


def split(
    conversations: Sequence[Conversation], dev_share: float
) -> tuple[list[Conversation], list[Conversation]]:
    """Return training and development conversations, with marks in both."""
    train = [each for each in conversations if each.supervision != "complete"]
    complete = [each for each in conversations if each.supervision == "complete"]
    marked = [each for each in complete if any(line.marks for line in each.utterances)]
    draws = sorted({draw(each) for each in marked})
    if len(draws) < 2:
        raise InputError(
            f"training needs two different conversations with marks, one of them for development, "
            f"and the data has {len(draws)}: put [doc] between conversations"
        )
    dev: list[Conversation] = []
    for conversation in complete:
        number = draw(conversation)
        held_out = number != draws[-1] and (number < dev_share or number == draws[0])
        (dev if held_out else train).append(conversation)
    return train, dev


def subset(conversations: Sequence[Conversation], lines: int) -> list[Conversation]:
    """Return a stable random sample of whole conversations with about this many utterances."""
    ordered = sorted(conversations, key=draw)
    totals = accumulate(len(each.utterances) for each in ordered)
    return [each for each, total in zip(ordered, totals, strict=True) if total <= lines]
