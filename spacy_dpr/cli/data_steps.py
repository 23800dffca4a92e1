"""The project's steps that make data."""

from argparse import Namespace
from itertools import accumulate
from pathlib import Path

from ..corpus import assembly, mzprt
from ..corpus.fetching import fetch, read_manifest
from ..corpus.projection import project_conversations
from ..corpus.public import READERS, read_public
from ..corpus.tokens import settled
from ..dialogue import Conversation, flatten
from ..formats.labelled import read_labelled
from ..labels import CONCRETE
from .common import AddCommand, note, write_output
from .convert import save

_DEV_SHARE = 0.04
_BENCHMARK_DIALOGUES = 400


def optional_path(text: str) -> Path | None:
    return Path(text) if text else None


def fetch_public(args: Namespace) -> None:
    """Fetch and verify the public corpora."""
    for message in fetch(read_manifest(args.manifest), args.output, mirror=args.mirror):
        note(message)


def _save_split(folder: Path, train: list[Conversation], dev: list[Conversation]) -> None:
    save(folder / "train.spacy", train)
    save(folder / "dev.spacy", dev)


def split(args: Namespace) -> None:
    """Convert marked files to train.spacy and dev.spacy."""
    conversations = read_labelled(args.data)
    if args.dev is not None:
        _save_split(args.output, conversations, read_labelled(args.dev))
    else:
        share = 0.1 if len(conversations) < 1000 else _DEV_SHARE
        _save_split(args.output, *assembly.split(conversations, share))


def assemble(args: Namespace) -> None:
    """Join the stored labels to the public text, add the original text, and split."""
    conversations = read_labelled(args.original)
    for table in sorted(args.labels.glob("*.tsv")):
        conversations += assembly.join_labels(table, args.public)
    train, dev = assembly.split(conversations, _DEV_SHARE)
    _save_split(args.output, train, dev)
    for lines in args.subsets:
        save(args.output / f"train-{lines}.spacy", assembly.subset(train, lines))


def open_dialogue(args: Namespace) -> None:
    """Gather the public dialogue that has no labels, projecting pronouns where it has English."""
    labelled = {
        key for table in args.labels.glob("*.tsv") for key in assembly.read_label_table(table)
    }
    conversations = []
    for name in READERS:
        dialogues = [each for each in read_public(name, args.public) if each[0].id not in labelled]
        found = list(map(assembly.unlabelled, dialogues))
        english = [line.english for dialogue in dialogues for line in dialogue]
        conversations += project_conversations(found, english) if any(english) else found
    save(args.output, conversations)


def benchmark_text(args: Namespace) -> None:
    """Sample real dialogue, with about as much text from each public corpus all the way along."""
    placed: list[tuple[int, Conversation]] = []
    for name in READERS:
        dialogues = sorted(
            map(assembly.unlabelled, read_public(name, args.public)), key=assembly.draw
        )
        sample = dialogues[:_BENCHMARK_DIALOGUES]
        placed += zip(accumulate(each.size for each in sample), sample, strict=True)
    texts = (flatten(each)[0] for _, each in sorted(placed, key=lambda pair: pair[0]))
    write_output(args.output, (f"{text}\n[doc]\n" for text in texts))


def research_data(args: Namespace) -> None:
    """Convert mZPRT's development split, without the labels that the shipped weights lack."""
    conversations = [
        each.with_utterances(
            settled(line.text, (mark[:2] for mark in line.marks if mark.label in CONCRETE), "mZPRT")
            for line in each.utterances
        )
        for domain in mzprt.read_split(args.public, "dev").values()
        for each in domain
    ]
    _save_split(args.output, *assembly.split(conversations, 0.15))


def add_to(add: AddCommand) -> None:
    fetching, splitting = add("fetch", fetch_public), add("split", split)
    assembling, gathering = add("assemble", assemble), add("open-dialogue", open_dialogue)
    research, sampling = add("mzprt", research_data), add("benchmark-text", benchmark_text)
    fetching.add_argument("manifest", type=Path)
    fetching.add_argument("--mirror", type=optional_path)
    splitting.add_argument("data", type=Path)
    splitting.add_argument("--dev", type=optional_path)
    assembling.add_argument("original", type=Path)
    assembling.add_argument("--subsets", type=int, nargs="*", default=[])
    for parser in (assembling, gathering):
        parser.add_argument("labels", type=Path)
    for parser in (assembling, gathering, research, sampling):
        parser.add_argument("public", type=Path)
    for parser in (fetching, splitting, assembling, gathering, research, sampling):
        parser.add_argument("output", type=Path)
