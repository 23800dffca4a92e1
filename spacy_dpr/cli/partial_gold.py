"""`spacy-dpr delete-pronouns` and `spacy-dpr project-pronouns`"""

import re
from dataclasses import replace
from itertools import compress
from pathlib import Path
from random import Random

from ..errors import InputError
from ..formats.pieces import ReadOptions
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
        pieces = list(read_plain(file, ReadOptions()))
    for piece in pieces:
        if piece.separates:
            conversations.append([])
        elif piece.utterance:
            conversations[-1].append(replace(piece.utterance, text=piece.utterance.text.strip()))
    unlabelled = [Conversation(tuple(lines), "partial") for lines in conversations if lines]
    return unlabelled, [piece.utterance is not None for piece in pieces]


def delete(input_path: Path, output: Path, rate: float, seed: int, encoding: str | None) -> None:
    """Make partial gold from plain text, by deleting written pronouns."""
    if not 0 < rate <= 1:
        raise InputError(f"expected a rate above 0 and up to 1, got {rate}")
    random = Random(seed)
    conversations, _ = _read(input_path, encoding)
    save(output, [delete_pronouns(conversation, rate, random) for conversation in conversations])


def project(chinese: Path, english: Path, output: Path, encoding: str | None) -> None:
    """Make partial gold from parallel text, by projecting the English side's pronouns."""
    conversations, spoken = _read(chinese, encoding)
    translations = re.split(r"\r\n|\r|\n", read_text(english, encoding).rstrip())
    while spoken and not spoken[-1] and len(spoken) > len(translations):
        spoken.pop()
    if len(spoken) != len(translations):
        raise InputError(
            f"{chinese} has {len(spoken)} lines and {english} has {len(translations)}: "
            "expected one translation a line"
        )
    save(output, project_conversations(conversations, list(compress(translations, spoken))))


def add_to(add: AddCommand) -> None:
    deleting, projecting = add("delete-pronouns", delete), add("project-pronouns", project)
    deleting.add_argument(
        "input_path", metavar="input", type=Path, help="plain text, [doc] between conversations"
    )
    deleting.add_argument("--rate", type=float, default=0.5, help="the share to delete")
    deleting.add_argument("--seed", type=int, default=0)
    projecting.add_argument("chinese", type=Path, help="plain text, [doc] between conversations")
    projecting.add_argument("english", type=Path, help="its translation, line for line")
    for parser in (deleting, projecting):
        add_encoding_option(parser)
        parser.add_argument(
            "-o", "--output", type=Path, required=True, help="a .spacy file, or marked text"
        )
