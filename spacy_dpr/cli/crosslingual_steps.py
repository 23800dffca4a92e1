"""The project's steps for cross-lingual pronoun prediction."""

from argparse import Namespace
from pathlib import Path

import srsly

from ..crosslingual import public
from ..crosslingual.component import component_of
from ..crosslingual.docs import read_documents, write_documents
from ..crosslingual.pairs import PAIRS, Pair, pair_named
from ..crosslingual.scoring import Confusions
from ..crosslingual.systems import SYSTEMS, configure
from ..errors import InputError
from ..pipelines import load_saved, use_gpu
from ..training import FINISHED, train_unless_finished
from ..translation_factory import NAME
from .common import AddCommand, markdown_table, write_output
from .crosslingual import save


def crosslingual_data(args: Namespace) -> None:
    """Build each pair's splits. Built ones are kept, as aligning again would change them."""
    for pair in list(map(pair_named, args.pairs)):
        folder = args.corpus / pair.name
        if not (folder / "train.spacy").exists():
            splits = public.make_splits(args.public, pair)
            # The training set goes last, so an interrupted run starts again.
            for name in ("test", "dev", "train"):
                save(folder / f"{name}.spacy", splits[name], pair)


def crosslingual_train(args: Namespace) -> None:
    """Train each system for each pair, unless it is finished with this config and data."""
    runs = {
        args.output / pair.name / system: configure(
            system, args.configs, pair.name, args.corpus / pair.name
        )
        for pair in map(pair_named, args.pairs)
        for system in args.systems
    }
    for folder, config in runs.items():
        for path in map(Path, config["paths"].values()):
            if not path.is_file():
                raise InputError(f"{path}: no such file; run `spacy project run crosslingual-data`")
        if args.max_steps:
            config["training"]["max_steps"] = args.max_steps
        train_unless_finished(config, folder, gpu_id=args.gpu_id)


def _tested(folder: Path, test: Path, pair: Pair) -> Confusions:
    """The predictions are kept, and made again only after new training or a new test set."""
    gold, kept = read_documents(test, pair), folder / "test-predictions.tsv"
    newest = max(path.stat().st_mtime_ns for path in (test, folder / FINISHED))
    if not kept.exists() or kept.stat().st_mtime_ns < newest:
        write_documents(kept, component_of(load_saved(folder / "model-best")).label(gold), pair)
    confusions = Confusions(pair)
    wanted, found = (
        [sentence for document in own for sentence in document.sentences]
        for own in (gold, read_documents(kept, pair))
    )
    for one, other in zip(wanted, found, strict=True):
        if one.classes:
            confusions.add(one.classes, other.classes)
    return confusions


def crosslingual_evaluate(args: Namespace) -> None:
    """Write each trained system's development and test scores."""
    use_gpu(args.gpu_id)
    rows = []
    for pair in PAIRS.values():
        for system in SYSTEMS:
            folder = args.trained / pair.name / system
            if (folder / FINISHED).exists():
                test = _tested(folder, args.corpus / pair.name / "test.spacy", pair)
                trained_on = sum(srsly.read_json(folder / "model-best" / NAME / "cfg")["counts"])
                dev = srsly.read_json(folder / "model-best" / "meta.json")["performance"]
                sizes = [f"{count:,}" for count in (trained_on, test.counts.total())]
                scores = [dev["pronoun_macro_recall"] or 0, test.macro_recall, test.accuracy]
                rows.append([pair.name, system, *sizes, *(f"{100 * each:.2f}" for each in scores)])
    if not rows:
        raise InputError(
            f"{args.trained}: not trained yet; run `spacy project run crosslingual-train`"
        )
    header = ["Pair", "System", "Training examples", "Test examples"]
    header += ["Dev macro recall", "Test macro recall", "Test accuracy"]
    write_output(args.output, markdown_table(header, rows))


def add_to(add: AddCommand) -> None:
    data = add("crosslingual-data", crosslingual_data)
    training = add("crosslingual-train", crosslingual_train)
    evaluating = add("crosslingual-evaluate", crosslingual_evaluate)
    data.add_argument("public", type=Path)
    training.add_argument("configs", type=Path)
    training.add_argument("--systems", type=str.split, required=True)
    training.add_argument("--max-steps", type=lambda text: int(text or 0))
    for parser in (data, training, evaluating):
        parser.add_argument("corpus", type=Path)
    evaluating.add_argument("trained", type=Path)
    for parser in (data, training):
        parser.add_argument("--pairs", type=str.split, required=True)
    for parser in (training, evaluating):
        parser.add_argument("output", type=Path)
        parser.add_argument("--gpu-id", type=int, default=-1)
