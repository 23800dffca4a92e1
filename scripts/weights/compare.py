"""Comparing pipelines on the development data."""

from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from scripts.common.mzprt_eval import compare, read_split
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch, markdown_table, write_output
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.loading import load_pipeline


def compare_pipelines(public: Path, dev: Path, pipelines: list[str], threshold: float) -> None:
    """Print F on the human and the model-labelled development data, for each pipeline."""
    domains, own = read_split(public, "dev"), read_labelled(dev)
    rows = []
    for source in pipelines:
        nlp = load_pipeline(source, threshold=threshold)
        scores = [compare(nlp, gold).tally().f for gold in domains.values()]
        rows.append([source, *scores, mean(scores), compare(nlp, own).tally().f])
    write_output(None, markdown_table(["Pipeline", *domains, "Mean", "Own development set"], rows))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(compare_pipelines)
    add_paths(parser, "public", "dev")
    parser.add_argument("pipelines", nargs="+")
    parser.add_argument("--threshold", type=float, default=0.2)
    return dispatch(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
