"""Assembling the labelled corpus."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from scripts.common.label_tables import join_labels
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save, save_split
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.training.split import DEV_SHARE, hold_out, split_hash


def subset(conversations: Sequence[Conversation], lines: int) -> list[Conversation]:
    """Return a stable random sample of whole conversations with about this many utterances."""
    ordered = sorted(conversations, key=split_hash)
    totals = accumulate(len(conversation.utterances) for conversation in ordered)
    return [
        conversation for conversation, total in zip(ordered, totals, strict=True) if total <= lines
    ]


def assemble(original: Path, labels: Path, public: Path, output: Path, subsets: list[int]) -> None:
    """Join the stored labels to the public text, add the original text, and split."""
    conversations = read_labelled(original)
    for table in sorted(labels.glob("*.tsv")):
        conversations += join_labels(table, public)
    train, dev = hold_out(conversations, DEV_SHARE)
    save_split(output, train, dev)
    for lines in subsets:
        save(output / f"train-{lines}.spacy", subset(train, lines))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(assemble)
    add_paths(parser, "original", "labels", "public", "output")
    parser.add_argument("--subsets", type=int, nargs="*", default=[])
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
