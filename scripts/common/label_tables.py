"""Our labels for public text, stored as utterance ids and offsets."""

from collections.abc import Iterator
from pathlib import Path

from scripts.common.public_corpora import read_public
from spacy_dpr.errors import InputError
from spacy_dpr.formats.textfile import read_text
from spacy_dpr.text.conversation import Conversation, Mark, Utterance
from spacy_dpr.text.labels import LABELS, OPTIONAL, UNNAMED

_GOLD_LABELS = {*LABELS, *OPTIONAL, UNNAMED}


def read_label_table(path: Path) -> dict[str, tuple[Mark, ...]]:
    """Read `utterance_id<TAB>offset:label offset:label` rows, below a header."""
    table: dict[str, tuple[Mark, ...]] = {}
    for number, row in enumerate(read_text(path).splitlines()[1:], 2):
        if not row.strip():
            continue
        key, *cells = row.split()
        pairs = [cell.partition(":") for cell in cells]
        if not all(offset.isdecimal() and label in _GOLD_LABELS for offset, _, label in pairs):
            raise InputError(f"{path}:{number}: expected marks as offset:label, got {row!r}")
        if key in table:
            raise InputError(f"{path}:{number}: {key} is listed twice")
        table[key] = tuple(sorted(Mark(int(offset), label) for offset, _, label in pairs))
    return table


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
