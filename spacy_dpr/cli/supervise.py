"""`spacy-dpr delete-pronouns` and `spacy-dpr project-pronouns`"""

import re
from argparse import Namespace
from pathlib import Path
from random import Random

from ..corpus.deletion import delete_pronouns
from ..corpus.projection import project_conversations
from ..dialogue import Conversation, Utterance, find_turns
from ..errors import InputError
from ..formats.files import read_text
from ..formats.marked import SEPARATOR
from .common import AddCommand
from .convert import save


def _numbered_conversations(text: str) -> list[dict[int, Utterance]]:
    """Read plain text. Each utterance is keyed by the index of its line."""
    conversations: list[dict[int, Utterance]] = [{}]
    for turn in find_turns(text):
        if (said := text[turn.start : turn.end]).lower() == SEPARATOR:
            conversations.append({})
        else:
            conversations[-1][turn.number] = Utterance(said, turn.speaker)
    return list(filter(None, conversations))


def _unlabelled(lines: dict[int, Utterance]) -> Conversation:
    return Conversation(tuple(lines.values()), "partial")


def delete(args: Namespace) -> None:
    """Make partial gold from plain text, by deleting written pronouns."""
    if not 0 < args.rate <= 1:
        raise InputError(f"expected a rate above 0 and up to 1, got {args.rate}")
    random = Random(args.seed)
    conversations = map(_unlabelled, _numbered_conversations(read_text(args.input)))
    save(args.output, [delete_pronouns(each, args.rate, random) for each in conversations])


def project(args: Namespace) -> None:
    """Make partial gold from parallel text, by projecting the English side's pronouns."""
    texts = [read_text(path) for path in (args.chinese, args.english)]
    chinese, english = (re.split(r"\r\n|\r|\n", text.rstrip()) for text in texts)
    if len(chinese) != len(english):
        raise InputError(
            f"{args.chinese} has {len(chinese)} lines and {args.english} has {len(english)}: "
            "expected one translation a line"
        )
    numbered = _numbered_conversations(texts[0])
    translations = [english[number] for lines in numbered for number in lines]
    save(args.output, project_conversations(list(map(_unlabelled, numbered)), translations))


def add_to(add: AddCommand) -> None:
    deleting, projecting = add("delete-pronouns", delete), add("project-pronouns", project)
    deleting.add_argument("input", type=Path, help="plain text, [doc] between conversations")
    deleting.add_argument("--rate", type=float, default=0.5, help="the share to delete")
    deleting.add_argument("--seed", type=int, default=0)
    projecting.add_argument("chinese", type=Path, help="plain text, [doc] between conversations")
    projecting.add_argument("english", type=Path, help="its translation, line for line")
    for parser in (deleting, projecting):
        parser.add_argument(
            "-o", "--output", type=Path, required=True, help="a .spacy file, or marked text"
        )
