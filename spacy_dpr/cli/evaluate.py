"""`spacy-dpr evaluate`"""

import json
from collections.abc import Iterator
from pathlib import Path

from ..formats.marked import format_line
from ..inference.conversations import predict
from ..pipeline.scoring import Comparison, Tally
from ..text.conversation import Conversation
from .common import (
    AddCommand,
    PipelineOptions,
    add_encoding_option,
    add_pipeline_options,
    complete_gold,
    write_output,
)


def _table(tally: Tally) -> Iterator[str]:
    scores = tally.scores()
    rows = [
        (name, score.tp + score.fn, [scores[f"dpr_{prefix}{measure}"] for measure in "prf"])
        for name, prefix, score in (
            ("micro", "", tally.micro),
            ("weighted", "weighted_", tally.micro),
            ("place only", "place_", tally.place),
        )
    ]
    for label, score in sorted(tally.by_label.items(), key=lambda pair: -pair[1].tp - pair[1].fn):
        rows.append((label, score.tp + score.fn, list(score.to_dict().values())))
    yield f"{'':<20}{'marks':>7}{'P':>7}{'R':>7}{'F':>7}\n"
    for name, support, values in rows:
        padding = " " * (20 - sum(1 if character.isascii() else 2 for character in name))
        yield f"{name}{padding}{support:>7}{''.join(f'{100 * value:>7.1f}' for value in values)}\n"
    yield f"\nfound {100 * tally.found:.1f}, wrong {100 * tally.wrong:.1f}\n"


def _errors(gold: list[Conversation], predicted: list[Conversation]) -> Iterator[str]:
    for number, pair in enumerate(zip(gold, predicted, strict=True), 1):
        lines = zip(pair[0].utterances, pair[1].utterances, strict=True)
        for index, (gold_line, predicted_line) in enumerate(lines, 1):
            if [mark[:2] for mark in gold_line.marks] != [
                mark[:2] for mark in predicted_line.marks
            ]:
                yield f"\nconversation {number}, utterance {index}\n"
                yield f"  gold   {format_line(gold_line)}  found  {format_line(predicted_line)}"


def evaluate(
    inputs: list[Path],
    output: Path | None,
    errors: bool,
    encoding: str | None,
    model: PipelineOptions,
) -> None:
    """Score the shipped weights or a trained pipeline against marked text or DocBins."""
    gold = complete_gold(inputs, encoding)
    predicted = list(predict(model.load(), gold))
    tally = Comparison.of(gold, predicted).tally()
    write_output(None, _table(tally))
    if errors:
        write_output(None, _errors(gold, predicted))
    if output:
        write_output(output, [json.dumps(tally.scores(), ensure_ascii=False, indent=2), "\n"])


def add_to(add: AddCommand) -> None:
    parser = add("evaluate", evaluate)
    parser.add_argument(
        "inputs", metavar="input", type=Path, nargs="+", help="marked files, DocBins or folders"
    )
    parser.add_argument("-o", "--output", type=Path, help="also write the scores as JSON")
    parser.add_argument("--errors", action="store_true", help="list the utterances with errors")
    add_encoding_option(parser)
    add_pipeline_options(parser)
