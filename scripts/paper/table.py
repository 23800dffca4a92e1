"""Scoring the trained systems, in the shape of the paper's Table 2."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import NamedTuple

from scripts.common.bootstrap import gain
from scripts.common.running import add_paths, script_parser
from scripts.common.runs import FINISHED
from scripts.paper.systems import SYSTEMS, runs_of, seen_by
from spacy_dpr.cli.common import (
    add_gpu_option,
    dispatch_step,
    markdown_table,
    note,
    write_output,
)
from spacy_dpr.errors import InputError
from spacy_dpr.inference.conversations import predict
from spacy_dpr.pipeline.loading import component_of, load_pipeline, use_gpu
from spacy_dpr.pipeline.scoring import Tally
from spacy_dpr.text.conversation import Conversation, flatten
from spacy_dpr.training.threshold import tune_threshold

_SCORES = {
    "dpr_weighted_p": "Weighted P",
    "dpr_weighted_r": "Weighted R",
    "dpr_weighted_f": "Weighted F",
    "dpr_f": "Micro F",
    "dpr_place_f": "Place F",
}


class _Tested(NamedTuple):
    """One run's tallies: at its tuned threshold, in all and by conversation, and by best path."""

    whole: Tally
    each: list[Tally]
    best_path: Tally


def _test(folder: Path, dev: list[Conversation], test: list[Conversation]) -> _Tested:
    nlp = load_pipeline(folder / "model-best")
    component, threshold = component_of(nlp), tune_threshold(nlp, dev)
    note(f"{folder.name}: threshold {threshold}")
    whole, each, best_path = Tally(), [Tally() for _ in test], Tally()
    component.cfg["threshold"] = threshold
    tuned = list(predict(nlp, test))
    component.cfg["threshold"] = None
    for own, *versions in zip(each, test, tuned, predict(nlp, test), strict=True):
        gold, predicted, on_path = (flatten(version)[1] for version in versions)
        own.add(gold, predicted)
        whole.add(gold, predicted)
        best_path.add(gold, on_path)
    return _Tested(whole, each, best_path)


def _cell(tallies: list[Tally], key: str, *, spread: bool) -> str:
    """Return the runs' mean score, and their standard deviation if there are several."""
    scores = [100 * float(tally.scores()[key]) for tally in tallies]
    return f"{mean(scores):.1f}" + (f" ± {stdev(scores):.1f}" if spread and scores[1:] else "")


def _table(results: dict[str, list[_Tested]]) -> Iterator[str]:
    """Tabulate each system's scores, and its gain over the system that it builds on."""
    micro = results["full"][0].whole.micro
    tested = "dpr_weighted_f" if micro.tp + micro.fn else "dpr_place_f"
    rows = []
    for name, system in SYSTEMS.items():
        runs, compared = results[name], ["", ""]
        row = [_cell([run.whole for run in runs], key, spread=key == tested) for key in _SCORES]
        row.append(_cell([run.best_path for run in runs], tested, spread=True))
        if system.against:
            pair = ([run.each for run in results[side]] for side in (name, system.against))
            bounds = (100 * bound for bound in gain(next(pair), next(pair), tested))
            gained = "{:+.1f} ({:+.1f} to {:+.1f})".format(*bounds)
            compared = [SYSTEMS[system.against].title, gained]
        rows.append([system.title, *row, *compared])
    measure = _SCORES[tested]
    header = [*_SCORES.values(), f"{measure}, best path", "Against", f"{measure} gained"]
    return markdown_table(["System", *header], rows)


def paper_table(corpus: Path, trained: Path, output: Path, gpu_id: int) -> None:
    """Write each system's test scores, at the threshold that suits the development set."""
    use_gpu(gpu_id)
    for folder in (folder for name in SYSTEMS for folder in runs_of(name, trained)):
        if not (folder / FINISHED).exists():
            raise InputError(f"{folder}: not trained yet; run `spacy project run paper-train`")
    results = {}
    for name, system in SYSTEMS.items():
        dev, test = (seen_by(system, corpus / f"{split}.spacy") for split in ("dev", "test"))
        results[name] = [_test(folder, dev, test) for folder in runs_of(name, trained)]
    write_output(output, _table(results))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_table)
    add_paths(parser, "corpus", "trained", "output")
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
