"""A source sentence, its translation with placeholders, and their word alignments."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from ..errors import InputError

REPLACE = "REPLACE"
#: Only ASCII whitespace separates tokens: French has no-break spaces inside them.
TOKEN = re.compile(r"[^ \t\r\n]+")
_PLACEHOLDER = re.compile(rf"{REPLACE}_([0-9]{{1,9}})")
_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


def is_placeholder(token: str) -> bool:
    return token.startswith(f"{REPLACE}_")


class Placeholder(NamedTuple):
    #: Its index in the target.
    target: int
    #: The index of the source pronoun that it translates.
    source: int


@dataclass(frozen=True)
class Sentence:
    """One line of the task. It is checked when it is made."""

    source: tuple[str, ...]
    target: tuple[str, ...]
    #: (source index, target index), from 0.
    alignments: tuple[tuple[int, int], ...] = ()
    #: One for each placeholder, left to right, or none if unlabelled.
    classes: tuple[str, ...] = ()
    #: The removed words, likewise.
    words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        tokens = (*self.source, *self.target, *self.classes, *self.words)
        for token in filterfalse(TOKEN.fullmatch, tokens):
            raise InputError(f"expected a token with no whitespace in it, got {token!r}")
        for left, right in self.alignments:
            if not (0 <= left < len(self.source) and 0 <= right < len(self.target)):
                raise InputError(
                    f"the alignment {left}-{right} is outside the sentences, which have "
                    f"{len(self.source)} and {len(self.target)} tokens, counted from 0"
                )
        count = len(self.placeholders)
        for name, given in (("class", self.classes), ("removed word", self.words)):
            if given and len(given) != count:
                raise InputError(
                    f"expected one {name} for each {REPLACE}_n placeholder ({count}), "
                    f"got {len(given)}"
                )

    @cached_property
    def placeholders(self) -> tuple[Placeholder, ...]:
        placeholders = []
        for index, token in enumerate(self.target):
            if is_placeholder(token):
                match = _PLACEHOLDER.fullmatch(token)
                if not match or int(match[1]) >= len(self.source):
                    raise InputError(
                        f"expected {REPLACE}_n, where n is the index from 0 of one of the "
                        f"{len(self.source)} source tokens, got {token!r}"
                    )
                placeholders.append(Placeholder(index, int(match[1])))
        return tuple(placeholders)

    @property
    def line(self) -> str:
        """The source, the target and the alignments, as the component reads them."""
        links = (f"{left}-{right}" for left, right in self.alignments)
        return "\t".join(map(" ".join, (self.source, self.target, links)))


class Document(NamedTuple):
    sentences: tuple[Sentence, ...]
    id: str | None = None


def tokens_of(text: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(text))


def parse_alignments(text: str) -> tuple[tuple[int, int], ...]:
    links = []
    for token in tokens_of(text):
        if not (match := _LINK.fullmatch(token)):
            raise InputError(f"expected an alignment such as 0-1, got {token!r}")
        links.append((int(match[1]), int(match[2])))
    return tuple(links)


def parse_sentence(
    source: str, target: str, alignments: str, classes: str = "", words: str = ""
) -> Sentence:
    links = parse_alignments(alignments)
    return Sentence(
        tokens_of(source), tokens_of(target), links, tokens_of(classes), tokens_of(words)
    )


def make_input(
    source: str | Sequence[str],
    target: str | Sequence[str],
    alignments: str | Iterable[tuple[int, int]],
) -> str:
    """Return one sentence as the text that `pronoun_translation` reads. Join several with "\\n".

    source, target: Tokens, in a list or with spaces between. A missing pronoun is `REPLACE_n`
        for source token n, or a bare `REPLACE` for the first source token aligned with it.
    alignments: (source index, target index) pairs, or text such as "0-0 1-2".
    """
    source, target = (
        tokens_of(side) if isinstance(side, str) else side for side in (source, target)
    )
    links = parse_alignments(alignments) if isinstance(alignments, str) else tuple(alignments)
    numbered = list(target)
    for index, token in enumerate(target):
        if token == REPLACE:
            aligned = [left for left, right in links if right == index]
            if not aligned:
                raise InputError(f"target token {index} is {REPLACE}, and has no alignment")
            numbered[index] = f"{REPLACE}_{min(aligned)}"
    return Sentence(tuple(source), tuple(numbered), links).line
