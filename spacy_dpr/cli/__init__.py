"""The `spacy-dpr` command. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

from . import annotate, convert, evaluate, supervise
from .common import run


def main(argv: Sequence[str] | None = None) -> int:
    return run(
        "spacy-dpr",
        "Restore the pronouns that Chinese leaves out.",
        [annotate.add_to, convert.add_to, evaluate.add_to, supervise.add_to],
        argv,
    )
