"""The project's steps that measure accuracy."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

from opencc import OpenCC
from spacy.language import Language

from ..corpus import mzprt
from ..corpus.augmentation import drop_punctuation, drop_speakers
from ..dialogue import Conversation
from ..errors import require_extra
from ..evaluation import THRESHOLDS, Comparison
from ..formats.files import replacing
from ..formats.labelled import read_labelled
from ..labels import CONCRETE
from ..pipelines import component_of, load_pipeline, predict
from ..storage import SHIPPED
from .common import AddCommand, markdown_table, write_output

_FEWEST_MARKS = 20


def _load(source: str) -> tuple[Language, float]:
    """Return a pipeline that predicts down to the lowest threshold, and its own default."""
    nlp = load_pipeline(source, threshold=THRESHOLDS[0])
    return nlp, component_of(nlp).cfg["threshold"] or 0.5


def _compare(nlp: Language, gold: Sequence[Conversation]) -> Comparison:
    return Comparison.of(gold, predict(nlp, gold))


def _row(
    name: str, comparison: Comparison, threshold: float, label: str | None = None
) -> list[object]:
    score, (low, high) = comparison.score(threshold, label), comparison.interval(threshold, label)
    interval = f"{100 * low:.0f} to {100 * high:.0f}"
    return [name, score.tp + score.fn, score.precision, score.recall, score.fscore, interval]


def _traditional(conversations: Sequence[Conversation]) -> list[Conversation]:
    converter = OpenCC("s2tw")  # character for character, so the offsets hold
    return [
        each.with_utterances(
            replace(line, text=converter.convert(line.text)) for line in each.utterances
        )
        for each in conversations
    ]


def _chat_conditions(nlp: Language, chat: list[Conversation]) -> dict[str, Comparison]:
    conditions = {
        "As written": _compare(nlp, chat),
        "Traditional characters": _compare(nlp, _traditional(chat)),
        "Spaces for punctuation": _compare(nlp, list(map(drop_punctuation, chat))),
        "No speakers": _compare(nlp, list(map(drop_speakers, chat))),
    }
    component_of(nlp).lookahead = 0
    conditions["`lookahead=0`"] = _compare(nlp, chat)
    component_of(nlp).lookahead = None
    return conditions


def _plot(curves: dict[str, Comparison], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Recall (%)", "ylabel": "Precision (%)"})
    for name, comparison in curves.items():
        scores = {value: comparison.score(value) for value in THRESHOLDS}
        points = {at: (100 * score.recall, 100 * score.precision) for at, score in scores.items()}
        style = "-" if "human" in name else "--"
        (line,) = axes.plot(*zip(*points.values(), strict=True), style, label=name)
        for value in (0.1, 0.3, 0.5, 0.7):
            axes.plot(*points[value], "o", color=line.get_color(), markersize=4)
            axes.annotate(str(value), points[value], (4, 4), textcoords="offset points", size=8)
    axes.set(xlim=(0, 100), ylim=(0, 100), title="Precision and recall by threshold")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    with replacing(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110)


def report(args: Namespace) -> None:
    """Write the model card's tables and plot for the shipped weights."""
    require_extra("plot", "matplotlib")
    chat, lines = read_labelled(args.chat), []
    curves: dict[str, Comparison] = {}
    for weights in SHIPPED:
        nlp, default = _load(weights)
        dev, test = (
            {
                name: _compare(nlp, gold)
                for name, gold in mzprt.read_split(args.public, split).items()
            }
            for split in ("dev", "test")
        )
        pooled = Comparison([line for each in dev.values() for line in each.lines])
        conditions = _chat_conditions(nlp, chat)
        written = conditions["As written"]
        curves |= {f"{weights}, human labels": pooled, f"{weights}, model-labelled chat": written}

        header = ["Marks", "P", "R", "F", "95% interval"]
        lines.append(f"## {weights}, threshold {default}\n\n")
        sets = dev | {f"{name}, test": each for name, each in test.items()}
        lines += markdown_table(
            ["Human labels", *header], (_row(*pair, default) for pair in sets.items())
        )
        rows = (_row(label, pooled, default, label) for label in CONCRETE)
        lines += markdown_table(
            ["Label", *header], (row for row in rows if int(str(row[1])) >= _FEWEST_MARKS)
        )
        lines += markdown_table(
            ["Chat test", *header, "F, all labels"],
            (
                [*_row(name, each, default), replace(each, concrete=False).score(default).fscore]
                for name, each in conditions.items()
            ),
        )
        lines += markdown_table(
            ["Threshold", "Human P", "Human R", "Chat P", "Chat R"],
            (
                [
                    str(value),
                    *(
                        part
                        for each in (pooled, written)
                        for part in list(each.score(value).to_dict().values())[:2]
                    ),
                ]
                for value in THRESHOLDS
            ),
        )
        for name, each in (("Human labels", pooled), ("Chat test", written)):
            counts = each.confusions(default)
            pairs = [
                f"{gold} as {found}: {counts[gold, found]}" for gold in "他她" for found in "他她"
            ]
            lines.append(f"{name}: {', '.join(pairs)}\n\n")
    write_output(args.output / "report.md", lines)
    _plot(curves, args.output / "thresholds.png")


def compare(args: Namespace) -> None:
    """Print F on the human and the model-labelled development data, for each pipeline."""
    domains, own = mzprt.read_split(args.public, "dev"), read_labelled(args.dev)
    rows = []
    for source in args.pipelines:
        nlp, _ = _load(source)
        scores = [_compare(nlp, gold).score(args.threshold).fscore for gold in domains.values()]
        rows.append(
            [source, *scores, mean(scores), _compare(nlp, own).score(args.threshold).fscore]
        )
    write_output(None, markdown_table(["Pipeline", *domains, "Mean", "Own development set"], rows))


def add_to(add: AddCommand) -> None:
    reporting, comparing = add("report", report), add("compare", compare)
    for parser in (reporting, comparing):
        parser.add_argument("public", type=Path)
    reporting.add_argument("chat", type=Path)
    reporting.add_argument("output", type=Path)
    comparing.add_argument("dev", type=Path)
    comparing.add_argument("pipelines", nargs="+")
    comparing.add_argument("--threshold", type=float, default=0.2)
