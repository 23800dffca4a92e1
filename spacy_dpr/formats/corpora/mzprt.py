"""The mZPRT corpus (Xu et al. 2022): human labels, for research use only."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from ...text.conversation import Conversation, Mark, Utterance
from ...text.labels import CONCRETE
from ..textfile import read_text
from .tokens import make_utterance

# A mark is followed by its role, with some typos. Other text in angle brackets is a title.
_MARK = re.compile(
    r"<([我你他她它][们們]?(?:自己)?的?|这个?|那)>(?:_*(?:Pa|Pq|UN|[SOPR])(?![a-z]))?"
)
FORUM = "Baidu_knows"


def _utterance(line: str) -> Utterance:
    pieces = _MARK.split(line.strip())
    marks, offset = [], 0
    for text, label in zip(pieces[::2], pieces[1::2], strict=False):
        offset += len(text)
        marks.append(Mark(offset, label.replace("們", "们")))
    return Utterance("".join(pieces[::2]), None, tuple(marks))


def read_file(path: Path, encoding: str | None = None) -> list[Conversation]:
    """Read marks as they are written, reflexives and demonstratives included."""
    blocks = (re.split("[\r\n]", block) for block in read_text(path, encoding).split("[doc]"))
    utterances = (tuple(_utterance(line) for line in block if line.strip()) for block in blocks)
    return [Conversation(lines) for lines in utterances if lines]


def forum_split(thread: Conversation) -> str:
    """Return a thread's split. Threads repeat their opening question, so that decides."""
    digest = hashlib.sha1(thread.utterances[0].text.encode()).hexdigest()
    return "dev" if int(digest, 16) % 10 < 6 else "test"


def read_released(
    path: Path, encoding: str | None = None
) -> Iterator[tuple[str | None, Conversation]]:
    """Yield a file's conversations with their splits. Labels that we lack become `other`."""
    named = {"valid": "dev", "test": "test"}.get(path.stem.rpartition("_")[2])
    for conversation in read_file(path, encoding):
        utterances = (
            make_utterance(
                line.text,
                [(at, label if label in CONCRETE else "other") for at, label, *_ in line.marks],
                path,
            )
            for line in conversation.utterances
        )
        split = forum_split(conversation) if path.stem == FORUM else named
        yield (
            split,
            conversation.with_utterances(utterance for utterance in utterances if utterance.text),
        )
