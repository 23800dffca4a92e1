"""Plain text: one utterance a line, with `[doc]` between conversations."""

import re
from collections.abc import Iterator
from itertools import chain, groupby, islice

from ..text.conversation import any_speaker, split_speaker
from .marked import is_separator
from .pieces import Piece, ReadOptions, utterance_piece
from .textfile import TextFile

#: The lines of a conversation that decide whether it is pasted chat.
_SAMPLE = 200
# A name, after any bracketed time, and a colon that is not part of a time or a URL.
_NAMED = re.compile(
    r"\s*(?:[\[(（【][\d\s:：/.-]{4,24}[\])）】]\s*)?"
    r"(?P<name>[^\s，。！？；、,!?;：:“”\"「」<>{}][^\t，。！？；、,!?;：:“”\"「」<>{}]{0,19})"
    r"(?:：|:(?!//))(?!(?<=\d[:：])\d)\s*"
)
_NARRATION = re.compile("^[我你他她它][们們]?[^们們的妈媽爸哥姐弟妹].|.[说說道问問喊答想叫笑]$")
_QUOTES = tuple('“"「『‘')


def _chat_names(lines: list[str]) -> set[str] | None:
    """Return the names in `小明：到了吗` lines if most lines are such, as a story's are not."""
    names = [
        match["name"] for line in lines if (match := _NAMED.match(line)) and _is_name(match, set())
    ]
    return set(names) if 2 * len(names) > sum(bool(line.strip()) for line in lines) else None


def _is_name(match: re.Match[str], known: set[str]) -> bool:
    if match["name"] in known:
        return True
    return not (match.string.startswith(_QUOTES, match.end()) or _NARRATION.search(match["name"]))


def _piece(line: str, names: set[str] | None, tabbed: bool) -> Piece:
    end = len(line.rstrip("\r\n"))
    speaker, start = split_speaker(line, has_speakers=tabbed)
    if speaker is not None:
        return utterance_piece(line, start, end, speaker)
    if names is not None and (match := _NAMED.match(line)) and _is_name(match, names):
        return utterance_piece(line, min(match.end(), end), end, match["name"])
    return utterance_piece(line, 0, end, None)


def read_plain(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    for separates, lines in groupby((line for _, line in file.lines()), is_separator):
        if separates:
            yield from (Piece(line, separates=True) for line in lines)
        else:
            sample = list(islice(lines, _SAMPLE))
            names, tabbed = _chat_names(sample), any_speaker(sample)
            yield from (_piece(line, names, tabbed) for line in chain(sample, lines))
