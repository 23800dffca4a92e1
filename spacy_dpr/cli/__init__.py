"""The `spacy-dpr` command. Results go to standard output, and all else to standard error."""

from collections.abc import Sequence

from . import analyse, annotate, annotate_ray, benchmark, convert, crosslingual, evaluate, supervise
from .common import run

_GROUPS = (annotate, annotate_ray, convert, evaluate, benchmark, supervise, analyse, crosslingual)


def main(argv: Sequence[str] | None = None) -> int:
    return run(
        "spacy-dpr",
        "Restore the pronouns that Chinese leaves out.",
        [each.add_to for each in _GROUPS],
        argv,
    )
