"""`spacy-dpr crosslingual`. The package of that name is imported only when a command runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import spacy

from ..errors import InputError
from ..pipeline.loading import find_component, load_saved, use_gpu
from .common import AddCommand, markdown_table, note, subcommands, write_output

if TYPE_CHECKING:
    from ..crosslingual import Document
    from ..crosslingual.pairs import Pair


def save(path: Path | None, documents: Sequence["Document"], pair: "Pair") -> None:
    """Write task data to a file or to standard output, and say how much."""
    from ..crosslingual.docs import write_documents
    from ..crosslingual.taskfile import format_task

    if path is None or str(path) == "-":
        write_output(None, format_task(documents))
        return
    write_documents(path, documents, pair)
    sentences = [sentence for document in documents for sentence in document.sentences]
    count = sum(len(sentence.placeholders) for sentence in sentences)
    note(f"{path}: {len(documents)} documents, {len(sentences)} sentences, {count} placeholders")


def crosslingual() -> None:
    """Predict the pronouns that are missing from a translation."""


def build(
    source: Path,
    target: Path,
    output: Path | None,
    pair_name: str,
    tokenized: bool,
    alignments: Path | None,
    doc_ids: Path | None,
    encoding: str | None,
) -> None:
    """Build task data from parallel text: align it, and hide each pronoun's translation."""
    from ..crosslingual.building import build_task
    from ..crosslingual.pairs import pair_named
    from ..crosslingual.parallel_text import align, read_parallel

    pair = pair_named(pair_name)
    documents = read_parallel(
        source,
        target,
        pair,
        alignments=alignments,
        doc_ids=doc_ids,
        tokenized=tokenized,
        encoding=encoding,
    )
    save(output, build_task(documents if alignments else align(documents), pair), pair)


def convert(
    input_path: Path,
    output: Path | None,
    pair_name: str,
    doc_ids: Path | None,
    encoding: str | None,
) -> None:
    """Convert a five-column file to a DocBin, or a DocBin back."""
    from ..crosslingual.docs import read_documents
    from ..crosslingual.pairs import pair_named

    pair = pair_named(pair_name)
    save(output, read_documents(input_path, pair, doc_ids, encoding), pair)


def predict(
    input_path: Path,
    output: Path | None,
    pipeline: str | None,
    gpu_id: int,
    doc_ids: Path | None,
    encoding: str | None,
    weights_name: str | None = None,
    pair_name: str | None = None,
) -> None:
    """Write the official submission format: the input, with predicted classes in column one."""
    from ..crosslingual.component import PronounTranslation
    from ..crosslingual.docs import read_documents
    from ..crosslingual.pairs import NAME
    from ..crosslingual.taskfile import format_task

    use_gpu(gpu_id)
    if pipeline:
        nlp = load_saved(pipeline)
    elif pair_name:
        nlp = spacy.blank("xx")
        nlp.add_pipe(NAME, config={"pair": pair_name, "weights": weights_name})
    else:
        raise InputError("--weights needs --pair")
    component = find_component(nlp, PronounTranslation, NAME)
    if pair_name not in (None, component.pair.name):
        raise InputError(f"{pipeline}: trained for {component.pair.name}, not {pair_name}")
    documents = read_documents(input_path, component.pair, doc_ids, encoding)
    write_output(output, format_task(component.label(documents)))


def score(gold: Path, predictions: Path, pair_name: str, encoding: str | None) -> None:
    """Print the official macro recall, the accuracy and a table of the classes."""
    from ..crosslingual.pairs import pair_named
    from ..crosslingual.scoring import score_files

    confusions = score_files(gold, predictions, pair_named(pair_name), encoding)
    rows = []
    for name in confusions.pair.classes:
        counts = confusions.of_class(name)
        shares = (
            f"{100 * share:.2f}" for share in (counts.precision, counts.recall, counts.fscore)
        )
        rows.append([name, counts.tp + counts.fn, counts.tp + counts.fp, counts.tp, *shares])
    header = ["Class", "Gold", "Predicted", "Right", "Precision", "Recall", "F"]
    summary = (
        f"Macro recall: {100 * confusions.macro_recall:.2f}\n"
        f"Accuracy: {100 * confusions.accuracy:.2f} "
        f"({confusions.right} of {confusions.counts.total()})\n\n"
    )
    write_output(None, [summary, *markdown_table(header, rows)])


def add_to(add: AddCommand) -> None:
    add = subcommands(add("crosslingual", crosslingual))
    building, converting = add("build", build), add("convert", convert)
    predicting, scoring = add("predict", predict), add("score", score)
    building.add_argument("source", type=Path, help="a sentence a line, <d> between documents")
    building.add_argument("target", type=Path, help="its translation, line for line")
    building.add_argument("--tokenized", action="store_true", help="split at spaces only")
    building.add_argument("--alignments", type=Path, help="0-0 1-2 for each line of tokenized text")
    for parser in (converting, predicting):
        parser.add_argument(
            "input_path", metavar="input", type=Path, help="a five-column file, or a .spacy file"
        )
    source = predicting.add_mutually_exclusive_group(required=True)
    source.add_argument("--pipeline", help="a trained pipeline's folder")
    source.add_argument(
        "--weights", dest="weights_name", choices=["pretrained"], help="predict with no training"
    )
    predicting.add_argument("--gpu-id", type=int, default=-1, help="the GPU to use; -1 is the CPU")
    predicting.add_argument("-o", "--output", type=Path, help="standard output by default")
    scoring.add_argument("gold", type=Path, help="a five-column file")
    scoring.add_argument("predictions", type=Path, help="the same lines, with predicted classes")
    for parser in (building, converting):
        parser.add_argument("-o", "--output", type=Path, help="a .spacy file, or five columns")
    for parser in (building, converting, predicting):
        parser.add_argument("--doc-ids", type=Path, help="a file with each sentence's document id")
    for parser in (building, converting, predicting, scoring):
        parser.add_argument(
            "--pair",
            dest="pair_name",
            metavar="PAIR",
            required=parser is not predicting,
            help="en-fr, fr-en, en-de or de-en",
        )
    for parser in (building, converting, predicting, scoring):
        parser.add_argument("--encoding", help="such as utf-8 or cp1252; detected by default")
