"""Measuring the shipped weights, for the model card."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from opencc import OpenCC
from spacy.language import Language

from scripts.common.bootstrap import interval
from scripts.common.development import F_THRESHOLD, Development, pooled
from scripts.common.mzprt_eval import compare, concrete, read_split
from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, markdown_table, write_output
from spacy_dpr.errors import require_extra
from spacy_dpr.formats.atomic import atomic_path
from spacy_dpr.formats.labelled import read_labelled
from spacy_dpr.pipeline.loading import component_of, load_pipeline
from spacy_dpr.pipeline.scoring import Comparison
from spacy_dpr.pipeline.serialization import SHIPPED
from spacy_dpr.text.conversation import Conversation
from spacy_dpr.text.labels import PRONOUNS, person_of
from spacy_dpr.training.augmentation import drop_punctuation, drop_speakers
from spacy_dpr.training.threshold import CERTAINTIES, THRESHOLDS

_FEWEST_MARKS = 20
_HEADER = ["Marks", "Found", "Wrong", "P", f"F at {F_THRESHOLD}", "95% interval"]
_Cutoffs = tuple[float, float]


def _row(name: str, comparison: Comparison, cutoffs: _Cutoffs) -> list[object]:
    default, eager = comparison.above(*cutoffs).tally(), comparison.above(F_THRESHOLD)
    marks, (low, high) = default.micro.tp + default.micro.fn, interval(eager)
    bounds = f"{100 * low:.0f} to {100 * high:.0f}"
    return [
        name,
        marks,
        default.found,
        default.wrong,
        default.micro.precision,
        eager.tally().f,
        bounds,
    ]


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
        "Chat test": compare(nlp, chat),
        "Traditional characters": compare(nlp, _traditional(chat)),
        "Spaces for punctuation": compare(nlp, list(map(drop_punctuation, chat))),
        "No speakers": compare(nlp, list(map(drop_speakers, chat))),
    }
    with component_of(nlp).using(lookahead=0):
        conditions["`lookahead=0`"] = compare(nlp, chat)
    return conditions


def _of_person(comparison: Comparison, person: str) -> Comparison:
    """Keep the gold marks of one person."""
    return Comparison(
        [
            ([mark for mark in gold if person_of(mark.label) == person], predicted)
            for gold, predicted in comparison.lines
        ]
    )


def _tables(
    development: Development, sets: dict[str, Comparison], cutoffs: _Cutoffs
) -> Iterator[str]:
    human = pooled(development.human.values())
    yield f"Mean F {100 * development.mean_f:.1f}. "
    yield f"Changed, of lines that need nothing: {development.changed(*cutoffs):.1%}. "
    yield f"Orders given 我 or 我们: {development.orders_misread(*cutoffs):.1%}.\n\n"
    sets = development.human | {"All three": human} | sets
    yield from markdown_table(["Set", *_HEADER], (_row(*pair, cutoffs) for pair in sets.items()))

    tallies = {person: _of_person(human.above(*cutoffs), person).tally() for person in PRONOUNS}
    rows = [
        [person, marks, tally.found, tally.wrong]
        for person, tally in tallies.items()
        if (marks := tally.micro.tp + tally.micro.fn) >= _FEWEST_MARKS
    ]
    yield from markdown_table(["Gold person", *_HEADER[:3]], rows)

    rows = []
    for setting in (cutoffs, (F_THRESHOLD, 0.0), (cutoffs[0], 0.7), (cutoffs[0], 0.95), (0.7, 0.9)):
        tally = human.above(*setting).tally()
        rows.append([*map(str, setting), tally.found, tally.wrong, tally.micro.precision])
    yield from markdown_table(["Threshold", "Certainty", *_HEADER[1:4]], rows)


def _plot(curves: dict[str, tuple[Comparison, _Cutoffs]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.8), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "Wrong (%)", "ylabel": "Found (%)"})
    for name, (comparison, cutoffs) in curves.items():
        tallies = {value: comparison.above(F_THRESHOLD, value).tally() for value in CERTAINTIES}
        points = {value: (100 * tally.wrong, 100 * tally.found) for value, tally in tallies.items()}
        style = "-" if "human" in name else "--"
        (line,) = axes.plot(*zip(*points.values(), strict=True), style, label=name)
        default = comparison.above(*cutoffs).tally()
        axes.plot(100 * default.wrong, 100 * default.found, "o", color=line.get_color())
    axes.set(
        xlim=(0, None),
        ylim=(0, None),
        title=f"As certainty falls to 0, at threshold {F_THRESHOLD}. Dots are the defaults.",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format="png", dpi=110)


def report(public: Path, dev: Path, chat: Path, output: Path) -> None:
    """Write the model card's tables and plot for the shipped weights."""
    require_extra("plot", "matplotlib")
    lines, curves = [], {}
    for weights in SHIPPED:
        nlp = load_pipeline(weights, threshold=THRESHOLDS[0])
        cfg = component_of(nlp).cfg
        cutoffs = cfg["threshold"], cfg["certainty"]
        development = Development.of(nlp, public, dev)
        sets = {
            f"{name}, test": compare(nlp, gold) for name, gold in read_split(public, "test").items()
        }
        sets |= _chat_conditions(nlp, read_labelled(chat))
        sets |= {name: concrete(development.written[name]) for name in ("biographies", "speeches")}
        curves[f"{weights}, human labels"] = pooled(development.human.values()), cutoffs
        curves[f"{weights}, model-labelled chat"] = sets["Chat test"], cutoffs
        lines += [f"## {weights}\n\n", *_tables(development, sets, cutoffs)]
    write_output(output / "report.md", lines)
    _plot(curves, output / "thresholds.png")


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(report)
    add_paths(parser, "public", "dev", "chat", "output")
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
