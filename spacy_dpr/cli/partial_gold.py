"""`spacy-dpr delete-pronouns` and `spacy-dpr project-pronouns`"""

import re
from argparse import Namespace
from dataclasses import replace
from itertools import compress
from pathlib import Path
from random import Random

from ..errors import InputError
from ..formats.pieces import Options
from ..formats.plain import read_plain
from ..formats.textfile import open_text, read_text
from ..text.conversation import Conversation, Utterance
from ..training.deletion import delete_pronouns
from ..training.projection import project_conversations
from .common import AddCommand, add_encoding_option, save


def _read(path: Path, encoding: str | None) -> tuple[list[Conversation], list[bool]]:
    """Read plain text. Also say, for each line, whether it is an utterance."""
    conversations: list[list[Utterance]] = [[]]
    with open_text(path, encoding) as file:
        pieces = list(read_plain(file, Options()))
    for piece in pieces:
        if piece.separates:
            conversations.append([])
        elif piece.utterance:
            conversations[-1].append(replace(piece.utterance, text=piece.utterance.text.strip()))
    unlabelled = [Conversation(tuple(each), "partial") for each in conversations if each]
    return unlabelled, [piece.utterance is not None for piece in pieces]


def delete(args: Namespace) -> None:
    """Make partial gold from plain text, by deleting written pronouns."""
    if not 0 < args.rate <= 1:
        raise InputError(f"expected a rate above 0 and up to 1, got {args.rate}")
    random = Random(args.seed)
    conversations, _ = _read(args.input, args.encoding)
    save(args.output, [delete_pronouns(each, args.rate, random) for each in conversations])


def project(args: Namespace) -> None:
    """Make partial gold from parallel text, by projecting the English side's pronouns."""
    conversations, spoken = _read(args.chinese, args.encoding)
    english = re.split(r"\r\n|\r|\n", read_text(args.english, args.encoding).rstrip())
    while spoken and not spoken[-1] and len(spoken) > len(english):
        spoken.pop()
    if len(spoken) != len(english):
        raise InputError(
            f"{args.chinese} has {len(spoken)} lines and {args.english} has {len(english)}: "
            "expected one translation a line"
        )
    save(args.output, project_conversations(conversations, list(compress(english, spoken))))


def add_to(add: AddCommand) -> None:
    deleting, projecting = add("delete-pronouns", delete), add("project-pronouns", project)
    deleting.add_argument("input", type=Path, help="plain text, [doc] between conversations")
    deleting.add_argument("--rate", type=float, default=0.5, help="the share to delete")
    deleting.add_argument("--seed", type=int, default=0)
    projecting.add_argument("chinese", type=Path, help="plain text, [doc] between conversations")
    projecting.add_argument("english", type=Path, help="its translation, line for line")
    for parser in (deleting, projecting):
        add_encoding_option(parser)
        parser.add_argument(
            "-o", "--output", type=Path, required=True, help="a .spacy file, or marked text"
        )
