"""Plain text: one utterance a line, with `[doc]` between conversations."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice

from ..text.code import closes_fence, opens_fence
from ..text.conversation import any_speaker, split_speaker
from ..text.speech import CODE
from .chat_exports import TIME_PREFIX, find_layout, read_export
from .marked import is_separator
from .pieces import Piece, ReadOptions, utterance_piece
from .speakers import chat_names, speaker_label
from .textfile import TextFile

#: The lines of a conversation that decide whether it is an export or pasted chat.
_SAMPLE = 200
#: A code block's closing fence is looked for within about this many characters.
_LONGEST_BLOCK = 200_000


def _lines(lines: Iterable[str], names: set[str] | None, tabbed: bool) -> Iterator[Piece]:
    above = None
    for line in lines:
        end = len(line.rstrip("\r\n"))
        if time := TIME_PREFIX.match(line):
            speaker, start = speaker_label(line, time.end())
        else:
            speaker, start = split_speaker(line, has_speakers=tabbed)
            if speaker is None and names is not None:
                speaker, start = speaker_label(line, known=names)
                # WeChat puts a name on a line of its own.
                above = above if speaker is None else None if start < end else speaker
        yield utterance_piece(line, min(start, end), end, above if speaker is None else speaker)


def _without_code(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Pass over code blocks here, since a long file is read in parts that may cut one."""
    held: list[Piece] = []
    opening, size = "", 0
    for piece in pieces:
        text = piece.utterance.text if piece.utterance else ""
        if not held and not opens_fence(text):
            yield piece
            continue
        opening = opening if held else text.strip()[:200]
        held.append(piece)
        size += len(piece.raw)
        if len(held) > 1 and closes_fence(opening, text):
            yield from (
                Piece(line.raw, passed_over=CODE if line.utterance else None) for line in held
            )
        elif size > _LONGEST_BLOCK:
            yield from held
        else:
            continue
        held, size = [], 0
    yield from held


def _conversation(lines: Iterator[str]) -> Iterator[Piece]:
    sample = list(islice(lines, _SAMPLE))
    if layout := find_layout(sample):
        return read_export(chain(sample, lines), layout)
    names, tabbed = chat_names(sample), any_speaker(sample)
    return _lines(chain(sample, lines), names, tabbed)


def read_plain(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    """Yield one piece for each line."""
    for separates, lines in groupby((line for _, line in file.lines()), is_separator):
        if separates:
            yield from (Piece(line, separates=True) for line in lines)
        else:
            yield from _without_code(_conversation(lines))
