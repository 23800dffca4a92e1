"""Making the experiments' three splits."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.training.split import split_hash

#: The split hashes of each part. The corpus's own development split is within this one's.
_SPLITS = {"dev": (0.0, 0.08), "test": (0.08, 0.2), "train": (0.2, 1.0)}
#: The paper is about conversation, so text with one voice is left out, and so is an exchange that
#: would not fill one of its snippets.
_LEAST_UTTERANCES = 8


def _dialogues(path: Path) -> list[Conversation]:
    return [
        conversation
        for conversation in read_labelled(path)
        if len(conversation.utterances) >= _LEAST_UTTERANCES
        and len({utterance.speaker for utterance in conversation.utterances} - {None}) > 1
    ]


def paper_data(corpus: Path, output: Path) -> None:
    """Split a corpus's dialogues in three."""
    dialogues = _dialogues(corpus / "train.spacy") + _dialogues(corpus / "dev.spacy")
    for name, (low, high) in _SPLITS.items():
        kept = [talk for talk in dialogues if low <= split_hash(talk) < high]
        save(output / f"{name}.spacy", kept)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_data)
    add_paths(parser, "corpus", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
