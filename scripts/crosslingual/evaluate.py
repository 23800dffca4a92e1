"""Scoring the trained cross-lingual systems."""

from collections.abc import Sequence
from pathlib import Path

import srsly

from scripts.common.running import add_paths, script_parser
from scripts.common.runs import FINISHED
from scripts.crosslingual.systems import VARIANTS
from spacy_dpr.cli.common import add_gpu_option, dispatch_step, markdown_table, write_output
from spacy_dpr.crosslingual.component import translation_component_of
from spacy_dpr.crosslingual.docs import read_documents, write_documents
from spacy_dpr.crosslingual.pairs import NAME, PAIRS, Pair
from spacy_dpr.crosslingual.scoring import Confusions
from spacy_dpr.errors import InputError
from spacy_dpr.pipeline.loading import load_saved, use_gpu
from spacy_dpr.training.checkpoint import Checkpoint, fingerprint


def _tested(folder: Path, test: Path, pair: Pair) -> Confusions:
    """Score a system. Its predictions are kept until it or the test set changes."""
    gold, kept = read_documents(test, pair), folder / "test-predictions.tsv"
    tested = Checkpoint(folder / "tested", fingerprint(test, folder / "model-best"))
    if not (tested.is_current and kept.exists()):
        write_documents(
            kept, translation_component_of(load_saved(folder / "model-best")).label(gold), pair
        )
        tested.save()
    confusions = Confusions(pair)
    gold_sentences, predicted = (
        [sentence for document in documents for sentence in document.sentences]
        for documents in (gold, read_documents(kept, pair))
    )
    for one, other in zip(gold_sentences, predicted, strict=True):
        if one.classes:
            confusions.add(one.classes, other.classes)
    return confusions


def crosslingual_evaluate(corpus: Path, trained: Path, output: Path, gpu_id: int) -> None:
    """Write each trained system's development and test scores."""
    use_gpu(gpu_id)
    rows = []
    for pair in PAIRS.values():
        for system in VARIANTS:
            folder = trained / pair.name / system
            if (folder / FINISHED).exists():
                test = _tested(folder, corpus / pair.name / "test.spacy", pair)
                trained_on = sum(srsly.read_json(folder / "model-best" / NAME / "cfg")["counts"])
                dev = srsly.read_json(folder / "model-best" / "meta.json")["performance"]
                sizes = [f"{count:,}" for count in (trained_on, test.counts.total())]
                scores = [dev["pronoun_macro_recall"] or 0, test.macro_recall, test.accuracy]
                rows.append(
                    [pair.name, system, *sizes, *(f"{100 * score:.2f}" for score in scores)]
                )
    if not rows:
        raise InputError(f"{trained}: not trained yet; run `spacy project run crosslingual-train`")
    header = ["Pair", "System", "Training examples", "Test examples"]
    header += ["Dev macro recall", "Test macro recall", "Test accuracy"]
    write_output(output, markdown_table(header, rows))


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(crosslingual_evaluate)
    add_paths(parser, "corpus", "trained", "output")
    add_gpu_option(parser)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
