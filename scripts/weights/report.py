"""Measuring the shipped weights, for the model card."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opencc import OpenCC
from spacy.language import Language

from scripts.common.bootstrap import interval
from scripts.common.mzprt_eval import compare, read_split
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch, markdown_table, write_output
from spacy_dpr.errors import require_extra
from spacy_dpr.formats.atomic import atomic_path
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.loading import component_of, load_pipeline
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.pipeline.serialization import SHIPPED
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.training.augmentation import drop_punctuation, drop_speakers
from spacy_dpr.training.threshold import THRESHOLDS

_FEWEST_MARKS = 20


def _row(name: str, comparison: Comparison) -> list[object]:
    score, (low, high) = comparison.tally().micro, interval(comparison)
    bounds = f"{100 * low:.0f} to {100 * high:.0f}"
    return [name, score.tp + score.fn, score.precision, score.recall, score.fscore, bounds]


def _traditional(conversations: Sequence[Conversation]) -> list[Conversation]:
    converter = OpenCC("s2tw")  # character for character, so the offsets hold
    return [
        conversation.with_utterances(
            replace(line, text=converter.convert(line.text)) for line in conversation.utterances
        )
        for conversation in conversations
    ]


def _chat_conditions(nlp: Language, chat: list[Conversation]) -> dict[str, Comparison]:
    conditions = {
        "As written": compare(nlp, chat),
        "Traditional characters": compare(nlp, _traditional(chat)),
        "Spaces for punctuation": compare(nlp, list(map(drop_punctuation, chat))),
        "No speakers": compare(nlp, list(map(drop_speakers, chat))),
    }
    with component_of(nlp).using(lookahead=0):
        conditions["`lookahead=0`"] = compare(nlp, chat)
    return conditions


def _plot(curves: dict[str, Comparison], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Recall (%)", "ylabel": "Precision (%)"})
    for name, comparison in curves.items():
        scores = {value: comparison.above(value).tally().micro for value in THRESHOLDS}
        points = {at: (100 * score.recall, 100 * score.precision) for at, score in scores.items()}
        style = "-" if "human" in name else "--"
        (line,) = axes.plot(*zip(*points.values(), strict=True), style, label=name)
        for value in (0.1, 0.3, 0.5, 0.7):
            axes.plot(*points[value], "o", color=line.get_color(), markersize=4)
            axes.annotate(str(value), points[value], (4, 4), textcoords="offset points", size=8)
    axes.set(xlim=(0, 100), ylim=(0, 100), title="Precision and recall by threshold")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110)


def _tables(
    default: float, sets: dict[str, Comparison], pooled: Comparison, chat: dict[str, Comparison]
) -> Iterator[str]:
    header = ["Marks", "P", "R", "F", "95% interval"]
    for title, comparisons in (("Human labels", sets), ("Chat test", chat)):
        rows = (_row(name, comparison.above(default)) for name, comparison in comparisons.items())
        yield from markdown_table([title, *header], rows)
    tally = pooled.above(default).tally()
    yield from markdown_table(
        ["Label", *header[:-1]],
        (
            [label, score.tp + score.fn, *score.to_dict().values()]
            for label, score in tally.by_label.items()
            if score.tp + score.fn >= _FEWEST_MARKS
        ),
    )
    curve = []
    for threshold in THRESHOLDS:
        human, own = (
            comparison.above(threshold).tally().micro for comparison in (pooled, chat["As written"])
        )
        curve.append([str(threshold), human.precision, human.recall, own.precision, own.recall])
    yield from markdown_table(["Threshold", "Human P", "Human R", "Chat P", "Chat R"], curve)


def report(public: Path, chat: Path, output: Path) -> None:
    """Write the model card's tables and plot for the shipped weights."""
    require_extra("plot", "matplotlib")
    lines, curves = [], {}
    for weights in SHIPPED:
        nlp = load_pipeline(weights, threshold=THRESHOLDS[0])
        default = component_of(nlp).cfg["threshold"]
        sets = {name: compare(nlp, gold) for name, gold in read_split(public, "dev").items()}
        pooled = Comparison([line for domain in sets.values() for line in domain.lines])
        for name, gold in read_split(public, "test").items():
            sets[f"{name}, test"] = compare(nlp, gold)
        conditions = _chat_conditions(nlp, read_labelled(chat))
        curves[f"{weights}, human labels"] = pooled
        curves[f"{weights}, model-labelled chat"] = conditions["As written"]
        lines += [
            f"## {weights}, threshold {default}\n\n",
            *_tables(default, sets, pooled, conditions),
        ]
    write_output(output / "report.md", lines)
    _plot(curves, output / "thresholds.png")


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(report)
    add_paths(parser, "public", "chat", "output")
    return dispatch(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
