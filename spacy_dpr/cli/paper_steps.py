"""The project's steps that rebuild the shape of the paper's Table 2."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.util import load_config

from ..corpus import assembly
from ..corpus.augmentation import drop_speakers
from ..dialogue import Conversation, flatten
from ..errors import InputError, require_extra
from ..formats.labelled import read_labelled, write_labelled
from ..pipelines import load_pipeline, predict, tune_threshold, use_gpu
from ..research.significance import gain
from ..research.systems import SYSTEMS, System
from ..scoring import Tally
from ..training import FINISHED, train_unless_finished
from .common import AddCommand, markdown_table, note, write_output
from .convert import save

#: Conversations whose draw is below this, and that are not for development, are for the test.
_TEST_DRAW = 0.14
#: The tally of the whole test set, and of each conversation.
_Tallies = tuple[Tally, list[Tally]]
_TESTED = {"dpr_weighted_f": "weighted F", "dpr_f": "micro F"}


def paper_data(args: Namespace) -> None:
    """Hold a test set out of a training split."""
    conversations = read_labelled(args.corpus / "train.spacy")
    for name, held_out in (("train", False), ("test", True)):
        kept = [each for each in conversations if (assembly.draw(each) < _TEST_DRAW) == held_out]
        save(args.output / f"{name}.spacy", kept)
    save(args.output / "dev.spacy", read_labelled(args.corpus / "dev.spacy"))


def _seen_by(system: System, path: Path) -> list[Conversation]:
    conversations = read_labelled(path)
    return conversations if system.speakers else list(map(drop_speakers, conversations))


def paper_train(args: Namespace) -> None:
    """Train each system that is not yet finished with this config and data."""
    base = load_config(args.config, interpolate=False)
    if base["nlp"]["tokenizer"]["segmenter"] == "jieba":
        require_extra("paper", "jieba")
    if args.max_steps:
        base["training"]["max_steps"] = args.max_steps
    for name, system in SYSTEMS.items():
        config, folder = system.configure(base), args.output / name
        for split in ("train", "dev"):
            path = args.corpus / f"{split}.spacy"
            if not system.speakers:
                write_labelled(folder / path.name, _seen_by(system, path))
            config["paths"][split] = str(path if system.speakers else folder / path.name)
        train_unless_finished(config, folder, gpu_id=args.gpu_id)


def _tallies(nlp: Language, gold: list[Conversation]) -> _Tallies:
    whole, each = Tally(), [Tally() for _ in gold]
    for own, wanted, found in zip(each, gold, predict(nlp, gold), strict=True):
        for tally in (whole, own):
            tally.add(flatten(wanted)[1], flatten(found)[1])
    return whole, each


def paper_table(args: Namespace) -> None:
    """Write each system's test scores, by the best path and at a tuned threshold."""
    use_gpu(args.gpu_id)
    for name in SYSTEMS:
        if not (args.trained / name / FINISHED).exists():
            raise InputError(
                f"{args.trained / name}: not trained yet; run `spacy project run paper-train`"
            )
    best_path, tuned = {}, {}
    for name, system in SYSTEMS.items():
        nlp = load_pipeline(args.trained / name / "model-best")
        test = _seen_by(system, args.corpus / "test.spacy")
        best_path[name] = _tallies(nlp, test)
        threshold = tune_threshold(nlp, _seen_by(system, args.corpus / "dev.spacy"))
        note(f"{system.title}: threshold {threshold}")
        tuned[name] = _tallies(nlp, test)
    write_output(
        args.output,
        ["The best path:\n\n", *_table(best_path), "A tuned threshold:\n\n", *_table(tuned)],
    )


def _table(results: dict[str, _Tallies]) -> Iterator[str]:
    """Tabulate each system's scores, and its gain over the system that it builds on."""
    named = any(whole.micro.tp + whole.micro.fn for whole, _ in results.values())
    tested = _TESTED if named else {"dpr_place_f": "place F"}
    rows = []
    for name, system in SYSTEMS.items():
        whole, each = results[name]
        scores = whole.scores()
        keys = ("weighted_p", "weighted_r", "weighted_f", "f", "place_f")
        row: list[object] = [system.title, *(float(scores[f"dpr_{key}"]) for key in keys)]
        if system.against:
            gains = (gain(each, results[system.against][1], key) for key in tested)
            row.append(SYSTEMS[system.against].title)
            row += ["{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * x for x in own)) for own in gains]
        rows.append(row + [""] * (7 + len(tested) - len(row)))
    header = ["System", "Weighted P", "Weighted R", "Weighted F", "Micro F", "Place F", "Against"]
    return markdown_table([*header, *(f"Gain in {each}" for each in tested.values())], rows)


def add_to(add: AddCommand) -> None:
    data, training = add("paper-data", paper_data), add("paper-train", paper_train)
    table = add("paper-table", paper_table)
    training.add_argument("config", type=Path)
    training.add_argument("--max-steps", type=lambda text: int(text or 0))
    for parser in (data, training, table):
        parser.add_argument("corpus", type=Path)
    table.add_argument("trained", type=Path)
    for parser in (data, training, table):
        parser.add_argument("output", type=Path)
    for parser in (training, table):
        parser.add_argument("--gpu-id", type=int, default=-1)
