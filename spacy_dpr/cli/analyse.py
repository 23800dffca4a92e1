"""The paper's analyses: `corpus-stats`, `plot-transitions`, `plot-attention`, `plot-confusions`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..analysis import inspection, statistics
from ..analysis.plots import HeatMap, chinese_font, save_heatmap
from ..errors import InputError
from ..formats.labelled import read_labelled
from ..inference.conversations import predict
from ..pipeline.loading import component_of
from ..pipeline.scoring import Comparison
from ..text.conversation import flatten
from ..text.labels import LABELS, POSSESSIVES
from .common import (
    AddCommand,
    PipelineOptions,
    add_encoding_option,
    add_pipeline_options,
    complete_gold,
    markdown_table,
    write_output,
)

_COMMONEST_PAIRS = 8
_SHOWN = {"\n": "¶", " ": "·"}


def _report(counts: statistics.Statistics) -> Iterator[str]:
    places = (counts.utterance_initial, counts.clause_initial)
    yield from markdown_table(
        ["Utterances", "Marks", "Opening an utterance, %", "Opening a clause, %"],
        [[counts.utterances, counts.marks, *(count / max(counts.marks, 1) for count in places)]],
    )
    rows = []
    for change, pairs in counts.pairs.items():
        if total := pairs.total():
            same = sum(count for (first, second), count in pairs.items() if first == second)
            commonest = (
                f"{first}→{second} {count}"
                for (first, second), count in pairs.most_common(_COMMONEST_PAIRS)
            )
            rows.append([change, total, same / total, ", ".join(commonest)])
    yield from markdown_table(["Consecutive openings", "Pairs", "Same label, %", "Commonest"], rows)


def corpus_stats(inputs: list[Path], encoding: str | None) -> None:
    """Count where pronouns are dropped, and which follow each other by change of speaker."""
    write_output(None, _report(statistics.count(complete_gold(inputs, encoding))))


def plot_transitions(
    output: Path, font_path: Path | None, model: PipelineOptions, possessives: bool
) -> None:
    """Draw the vertical chain's transition weights."""
    font, component = chinese_font(font_path), component_of(model.load())
    labels = [label for label in component.labels if possessives or label not in POSSESSIVES]
    labels = labels or list(component.labels)
    kept = [component.labels.index(label) for label in labels]
    weights = inspection.vertical_transitions(component)[np.ix_(kept, kept)]
    title = "Transition weights of the vertical chain"
    save_heatmap(
        HeatMap(title, weights, labels, labels, "Earlier clause", "Later clause"), output, font
    )


def plot_attention(
    inputs: list[Path],
    encoding: str | None,
    output: Path,
    font_path: Path | None,
    model: PipelineOptions,
    number: int,
) -> None:
    """Draw the last layer's attention over the context, for the slot at a mark."""
    font = chinese_font(font_path)
    texts = [
        flatten(conversation) for path in inputs for conversation in read_labelled(path, encoding)
    ]
    marks = [(text, mark) for text, text_marks in texts for mark in text_marks]
    if not 1 <= number <= len(marks):
        raise InputError(f"{inputs[0]}: has {len(marks)} marks, so no mark {number}")
    text, (offset, label, *_) = marks[number - 1]
    nlp = model.load()
    keys, weights = inspection.attention(component_of(nlp), nlp.make_doc(text), offset)
    before, after = text[:offset].rpartition("\n")[2], text[offset:].partition("\n")[0]
    title = f"{before[-20:]}<{label}>{after[:20]}".replace("\t", ": ")
    heads, shown = (
        [str(1 + head) for head in range(len(weights))],
        [_SHOWN.get(key, key) for key in keys],
    )
    save_heatmap(HeatMap(title, weights, heads, shown, "Head", ""), output, font)


def plot_confusions(
    inputs: list[Path],
    encoding: str | None,
    output: Path,
    font_path: Path | None,
    model: PipelineOptions,
) -> None:
    """Draw how often each gold label is predicted as each other."""
    font, gold = chinese_font(font_path), complete_gold(inputs, encoding)
    counts = Comparison.of(gold, predict(model.load(), gold)).tally().confusions
    seen = {label for pair in counts for label in pair if label is not None}
    labels = [*(label for label in LABELS if label in seen), *sorted(seen - set(LABELS)), None]
    values = np.array([[counts[row, column] for column in labels] for row in labels])
    names = [label or "none" for label in labels]
    save_heatmap(
        HeatMap("Confusions", values, names, names, "Gold", "Predicted", True), output, font
    )


def add_to(add: AddCommand) -> None:
    counting, transitions = (
        add("corpus-stats", corpus_stats),
        add("plot-transitions", plot_transitions),
    )
    attending, confusing = (
        add("plot-attention", plot_attention),
        add("plot-confusions", plot_confusions),
    )
    for parser in (counting, attending, confusing):
        parser.add_argument(
            "inputs", metavar="input", type=Path, nargs="+", help="marked files, DocBins or folders"
        )
        add_encoding_option(parser)
    for parser in (transitions, attending, confusing):
        parser.add_argument("-o", "--output", type=Path, required=True, help=".png, .svg or .pdf")
        parser.add_argument(
            "--font",
            dest="font_path",
            metavar="FONT",
            type=Path,
            help="a font file with Chinese; found by default",
        )
        add_pipeline_options(parser)
    transitions.add_argument("--possessives", action="store_true", help="show them too")
    attending.add_argument(
        "--mark", dest="number", type=int, default=1, help="which of the input's marks, from 1"
    )
