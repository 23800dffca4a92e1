"""Scoring the trained systems, in the shape of the paper's Table 2."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from spacy.language import Language

from scripts.common.bootstrap import gain
from scripts.common.running import add_paths, script_parser
from scripts.common.runs import FINISHED
from scripts.paper.systems import SYSTEMS, seen_by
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

#: The tally of the whole test set, and of each conversation.
_Tallies = tuple[Tally, list[Tally]]
_TESTED = {"dpr_weighted_f": "weighted F", "dpr_f": "micro F"}


def _tallies(nlp: Language, gold: list[Conversation]) -> _Tallies:
    whole, tallies = Tally(), [Tally() for _ in gold]
    for single, conversation, predicted in zip(tallies, gold, predict(nlp, gold), strict=True):
        for tally in (whole, single):
            tally.add(flatten(conversation)[1], flatten(predicted)[1])
    return whole, tallies


def _table(results: dict[str, _Tallies]) -> Iterator[str]:
    """Tabulate each system's scores, and its gain over the system that it builds on."""
    named = any(whole.micro.tp + whole.micro.fn for whole, _ in results.values())
    tested = _TESTED if named else {"dpr_place_f": "place F"}
    rows = []
    for name, system in SYSTEMS.items():
        whole, tallies = results[name]
        scores = whole.scores()
        keys = ("weighted_p", "weighted_r", "weighted_f", "f", "place_f")
        row: list[object] = [system.title, *(float(scores[f"dpr_{key}"]) for key in keys)]
        if system.against:
            gains = (gain(tallies, results[system.against][1], key) for key in tested)
            row.append(SYSTEMS[system.against].title)
            row += [
                "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * x for x in bounds))
                for bounds in gains
            ]
        rows.append(row + [""] * (7 + len(tested) - len(row)))
    header = ["System", "Weighted P", "Weighted R", "Weighted F", "Micro F", "Place F", "Against"]
    return markdown_table([*header, *(f"Gain in {measure}" for measure in tested.values())], rows)


def paper_table(corpus: Path, trained: Path, output: Path, gpu_id: int) -> None:
    """Write each system's test scores, by the best path and at a tuned threshold."""
    use_gpu(gpu_id)
    for name in SYSTEMS:
        if not (trained / name / FINISHED).exists():
            raise InputError(
                f"{trained / name}: not trained yet; run `spacy project run paper-train`"
            )
    best_path, tuned = {}, {}
    for name, system in SYSTEMS.items():
        nlp = load_pipeline(trained / name / "model-best")
        test = seen_by(system, corpus / "test.spacy")
        best_path[name] = _tallies(nlp, test)
        threshold = tune_threshold(nlp, seen_by(system, corpus / "dev.spacy"))
        note(f"{system.title}: threshold {threshold}")
        with component_of(nlp).using(threshold=threshold):
            tuned[name] = _tallies(nlp, test)
    write_output(
        output,
        ["The best path:\n\n", *_table(best_path), "A tuned threshold:\n\n", *_table(tuned)],
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(paper_table)
    add_paths(parser, "corpus", "trained", "output")
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
