"""Comparing pipelines on the development sets."""

from collections.abc import Sequence
from pathlib import Path

from scripts.common.development import F_THRESHOLD, Development, pooled
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, markdown_table, write_output
from spacy_dpr.pipeline.loading import load_pipeline


def compare_pipelines(public: Path, dev: Path, pipelines: list[str]) -> None:
    """Print each pipeline's F, and its other figures at the defaults that it would ship with."""
    columns = {}
    for source in pipelines:
        development = Development.of(load_pipeline(source), public, dev)
        cutoffs = development.defaults()
        figures: dict[str, object] = {
            f"F, {name}": domain.above(F_THRESHOLD).tally().f
            for name, domain in development.human.items()
        }
        figures |= {"Mean F": development.mean_f, "Threshold, certainty": str(cutoffs)}
        sets = {"human": pooled(development.human.values())}
        sets |= {name: development.written[name] for name in ("chat", "biographies", "speeches")}
        for name, comparison in sets.items():
            tally = comparison.above(*cutoffs).tally()
            figures[f"Found / wrong, {name}"] = f"{100 * tally.found:.1f} / {100 * tally.wrong:.1f}"
        figures["Changed, of lines that need nothing"] = development.changed(*cutoffs)
        figures["Orders given 我 or 我们"] = development.orders_misread(*cutoffs)
        columns[source] = figures
    rows = ([name, *(column[name] for column in columns.values())] for name in figures)
    write_output(None, markdown_table(["", *columns], rows))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(compare_pipelines)
    add_paths(parser, "public", "dev")
    parser.add_argument("pipelines", nargs="+")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
