"""The `spacy-dpr` command. Results go to standard output, and all else to standard error."""

from argparse import ArgumentParser
from collections.abc import Sequence

from . import (
    analyse,
    annotate,
    annotate_ray,
    benchmark,
    convert,
    crosslingual,
    evaluate,
    partial_gold,
)
from .common import dispatch, subcommands

_GROUPS = (
    annotate,
    annotate_ray,
    convert,
    evaluate,
    benchmark,
    partial_gold,
    analyse,
    crosslingual,
)


def main(argv: Sequence[str] | None = None) -> int:
    description = "Restore the pronouns that Chinese leaves out."
    parser = ArgumentParser(prog="spacy-dpr", description=description, allow_abbrev=False)
    add = subcommands(parser)
    for group in _GROUPS:
        group.add_to(add)
    return dispatch(parser, argv)
