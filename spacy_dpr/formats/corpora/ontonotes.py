"""OntoNotes `.parse` files. `*pro*` gives a pronoun's place, but not its type."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...errors import InputError
from ...text.conversation import Conversation
from ...text.labels import UNNAMED
from ..textfile import read_text
from .tokens import from_tokens

# A leaf, or else one bracket or a node's name.
_PIECE = re.compile(r"\(\s*(?P<tag>[^\s()]+)\s+(?P<word>[^\s()]+)\s*\)|[()]|[^\s()]+")
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_SPLITS = {"train": "train", "development": "dev", "dev": "dev", "test": "test"}


def read_trees(
    path: Path, encoding: str | None = None
) -> Iterator[tuple[str | None, Conversation]]:
    """Yield the file as one conversation, with a tree an utterance. A folder names its split."""
    source, utterances = read_text(path, encoding), []
    tokens: list[tuple[str | None, str]] = []
    depth, line, counted = 0, 1, 0
    for piece in _PIECE.finditer(source):
        if depth == 0:
            line, counted = line + source.count("\n", counted, piece.start()), piece.start()
            if piece[0] != "(":
                raise InputError(f"{path}:{line}: expected a tree, got {piece[0][:20]!r}")
        if piece["tag"] == "-NONE-":
            tokens.append((UNNAMED if piece["word"].partition("-")[0] == "*pro*" else None, ""))
        elif piece["tag"]:
            tokens.append((None, _BRACKETS.get(piece["word"], piece["word"])))
        depth += (piece[0] == "(") - (piece[0] == ")")
        if depth == 0:
            utterances.append(from_tokens(tokens, f"{path}:{line}"))
            tokens = []
    if depth:
        raise InputError(f"{path}:{line}: the tree is never closed")
    folders = (_SPLITS.get(name) for name in reversed(path.absolute().parent.parts))
    yield (
        next(filter(None, folders), None),
        Conversation(tuple(utterance for utterance in utterances if utterance.text)),
    )


def listed(paths: Sequence[Path], ids: Path) -> list[Path]:
    """Return the files that a list names, with one document's path a line."""
    names = {Path(line.strip()).stem for line in read_text(ids).splitlines() if line.strip()}
    return [path for path in paths if path.stem in names]
