"""`spacy-dpr convert`"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from ..dialogue import Conversation
from ..errors import InputError
from ..formats.labelled import read_labelled, write_labelled
from .common import AddCommand, add_encoding_option, note


def save(path: Path, conversations: Sequence[Conversation]) -> None:
    """Write labelled conversations, and say how many."""
    write_labelled(path, conversations)
    utterances = [line for conversation in conversations for line in conversation.utterances]
    marks = sum(len(utterance.marks) for utterance in utterances)
    note(f"{path}: {len(conversations)} conversations, {len(utterances)} utterances, {marks} marks")


def convert(args: Namespace) -> None:
    """Convert marked text to a DocBin for training, or a DocBin back to marked text."""
    conversations = [each for path in args.input for each in read_labelled(path, args.encoding)]
    if not conversations:
        raise InputError(f"{args.input[0]}: no labelled conversation")
    save(args.output, conversations)


def add_to(add: AddCommand) -> None:
    parser = add("convert", convert)
    parser.add_argument("input", type=Path, nargs="+", help="marked files, DocBins or folders")
    parser.add_argument("-o", "--output", type=Path, required=True, help="OUTPUT.spacy")
    add_encoding_option(parser)
