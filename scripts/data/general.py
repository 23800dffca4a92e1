"""Choosing the general text that ships in the package."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.training.split import DEV_SHARE, hold_out, split_hash

#: The share of the corpus's conversations that is taken for training.
_SHARE = 0.07


def choose_general(corpus: Path, output: Path) -> None:
    """Write a sample of the corpus's training split, and the chat of its development split."""
    train, dev = hold_out(read_labelled(corpus), DEV_SHARE)
    save(output / "train.txt", [talk for talk in train if split_hash(talk) > 1 - _SHARE])
    chats = (talk for talk in dev if len({line.speaker for line in talk.utterances}) > 1)
    save(output / "dev.txt", list(chats))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(choose_general)
    add_paths(parser, "corpus", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
