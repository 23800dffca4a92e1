"""Writing trained referents into the package."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.running import add_paths, script_parser
from scripts.weights.export import prepare, write_parts
from spacy_dpr.cli.common import dispatch_step
from spacy_dpr.pipeline.loading import find_component, load_saved
from spacy_dpr.pipeline.pronoun_referents import PronounReferents
from spacy_dpr.pipeline.referent_gold import REFERENTS_KEY


def export(pipeline: Path, output: Path) -> None:
    """Write a tuned pipeline's `pronoun_referents` as shipped weights."""
    component = find_component(load_saved(pipeline), PronounReferents, REFERENTS_KEY)
    prepare(component, pipeline)
    write_parts(component, output)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(export)
    add_paths(parser, "pipeline", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
