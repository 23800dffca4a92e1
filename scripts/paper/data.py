"""Making the experiments' three splits."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.training.split import split_hash

#: Conversations whose split hash is below this, and that are not for development, are for the test.
_TEST_HASH = 0.14


def paper_data(corpus: Path, output: Path) -> None:
    """Hold a test set out of a training split."""
    conversations = read_labelled(corpus / "train.spacy")
    for name, held_out in (("train", False), ("test", True)):
        kept = [
            conversation
            for conversation in conversations
            if (split_hash(conversation) < _TEST_HASH) == held_out
        ]
        save(output / f"{name}.spacy", kept)
    save(output / "dev.spacy", read_labelled(corpus / "dev.spacy"))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_data)
    add_paths(parser, "corpus", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
