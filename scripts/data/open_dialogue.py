"""Gathering the public text that has no labels."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.label_tables import read_label_table
from scripts.common.public_corpora import CORPORA, read_public, unlabelled
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save
from spacy_dpr.training.projection import project_conversations


def open_dialogue(labels: Path, public: Path, output: Path) -> None:
    """Gather the public dialogue that has no labels, projecting pronouns where it has English."""
    labelled = {key for table in labels.glob("*.tsv") for key in read_label_table(table)}
    conversations = []
    for name in CORPORA:
        dialogues = [
            dialogue for dialogue in read_public(name, public) if dialogue[0].id not in labelled
        ]
        found = list(map(unlabelled, dialogues))
        english = [line.english for dialogue in dialogues for line in dialogue]
        conversations += project_conversations(found, english) if any(english) else found
    save(output, conversations)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(open_dialogue)
    add_paths(parser, "labels", "public", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
