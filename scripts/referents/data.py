"""Converting the referents' data."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from scripts.referents.public import public_referents
from spacy_dpr.cli.common import dispatch_step, save


def referents_data(public: Path, output: Path) -> None:
    """Write the referents that the public corpora's labels imply."""
    save(output, list(public_referents(public)))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(referents_data)
    add_paths(parser, "public", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
