"""Sampling the speed benchmark's text."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from scripts.common.public_corpora import read_public, unlabelled
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, write_output
from spacy_dpr.text.conversation import Conversation, flatten
from spacy_dpr.training.split import split_hash

_BENCHMARK_DIALOGUES = 400
_CORPORA = ("cped", "crosswoz", "kdconv", "msctd")


def benchmark_text(public: Path, output: Path) -> None:
    """Sample real dialogue, with about as much text from each public corpus all the way along."""
    placed: list[tuple[int, Conversation]] = []
    for name in _CORPORA:
        dialogues = sorted(map(unlabelled, read_public(name, public)), key=split_hash)
        sample = dialogues[:_BENCHMARK_DIALOGUES]
        placed += zip(accumulate(conversation.size for conversation in sample), sample, strict=True)
    texts = (
        flatten(conversation)[0] for _, conversation in sorted(placed, key=lambda pair: pair[0])
    )
    write_output(output, (f"{text}\n[doc]\n" for text in texts))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(benchmark_text)
    add_paths(parser, "public", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
