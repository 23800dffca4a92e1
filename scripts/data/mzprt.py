"""Converting mZPRT for the research recipe."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.mzprt_eval import read_split
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, save_split
from spacy_dpr.formats.corpora.tokens import make_utterance
from spacy_dpr.text.labels import CONCRETE
from spacy_dpr.training.split import hold_out


def research_data(public: Path, output: Path) -> None:
    """Convert mZPRT's development split, without the labels that the shipped weights lack."""
    conversations = [
        conversation.with_utterances(
            make_utterance(
                line.text, (mark[:2] for mark in line.marks if mark.label in CONCRETE), "mZPRT"
            )
            for line in conversation.utterances
        )
        for domain in read_split(public, "dev").values()
        for conversation in domain
    ]
    save_split(output, *hold_out(conversations, 0.15))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(research_data)
    add_paths(parser, "public", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
