"""The `spacy-dpr` command. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

from . import analyse, annotate, annotate_ray, benchmark, convert, evaluate, supervise
from .common import run


def main(argv: Sequence[str] | None = None) -> int:
    return run(
        "spacy-dpr",
        "Restore the pronouns that Chinese leaves out.",
        [
            each.add_to
            for each in (annotate, annotate_ray, convert, evaluate, benchmark, supervise, analyse)
        ],
        argv,
    )
