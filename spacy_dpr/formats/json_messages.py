"""JSON and JSON Lines message lists."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import count
from typing import Any

from ..errors import InputError
from ..text.message_lists import (
    NO_TEXT,
    BadMessage,
    Event,
    Found,
    Joined,
    MessageFinder,
    Reached,
    strings_in,
)
from ..text.messages import Keys, Message, join_runs
from .json_source import InvalidJSON, escape, locate_string, parse
from .pieces import SEPARATION, Excerpt, NoSpeechError, Piece, ReadOptions, spoken_piece
from .textfile import LONGEST_LINE, TextFile

LARGEST_FILE = 100_000_000
#: A text that joins others may have this many characters of its own between two of them.
_GAP = 200


def _offset(value: Any) -> int:
    """Return about where a value stands: the offset of its first string."""
    return next((string.start for string in strings_in(value)), 0)  # type: ignore[attr-defined]


class _Cutter:
    """Cuts one JSON value's source into pieces. Messages are not always read in file order."""

    def __init__(self, source: str) -> None:
        self._source, self._done = source, 0
        self._waiting: list[tuple[int, int, Excerpt]] = []
        self._order = count()

    def pieces(self, events: Iterable[Event]) -> Iterator[Piece]:
        for event in events:
            if isinstance(event, Reached):
                yield from self._excerpts(_offset(event.value) if self._waiting else 0)
            elif isinstance(event, Found):
                spoken = self._spoken(event.message)
                strings = [run.text for run in event.copy]
                if not self._repeat(spoken, strings):
                    self._repeat_runs(spoken[0], strings)
                yield from spoken
            elif isinstance(event, Joined):
                spoken = [piece for message in event.segments for piece in self._spoken(message)]
                self._repeat(spoken, [event.text])
                yield from spoken
            else:
                yield Piece("", passed_over=event) if event else SEPARATION
        yield from self._excerpts(len(self._source))
        yield Piece(self._source[self._done :])

    def _spoken(self, message: Message) -> list[Piece]:
        pieces = []
        for part in message.parts:
            utterance = join_runs([part], message.speaker)
            if len(utterance.text) > LONGEST_LINE:
                cause = f"a message has more than {LONGEST_LINE:,} characters"
                raise InvalidJSON(cause, _offset(part[0].text))
            pieces.append(spoken_piece(utterance, message.role))
            self._place([(pieces[-1], 0, 0, len(utterance.text))], [run.text for run in part])
        others = message.others or not any(piece.utterance for piece in pieces)
        return pieces + [Piece("", passed_over=NO_TEXT)] * others

    def _repeat(self, pieces: Iterable[Piece], strings: Sequence[str]) -> bool:
        """Find utterances, in order, in strings that repeat them. Tell whether any is there."""
        whole, done, missed, places = "".join(strings), 0, 0, []
        for piece in pieces if whole else ():
            text = piece.utterance.text if piece.utterance else ""
            core = text.strip()
            start = whole.find(core, done, done + len(core) + _GAP + min(missed, 10 * _GAP))
            if start < 0:
                missed += len(core)
            elif core:
                done, missed = start + len(core), 0
                places.append((piece, text.index(core), start, done))
        self._place(places, strings)
        return bool(places)

    def _repeat_runs(self, piece: Piece, strings: Sequence[str]) -> None:
        """Find strings in an utterance that has markup between them, as Slack's has."""
        text, done = piece.utterance.text if piece.utterance else "", 0
        for string in filter(None, strings):
            if (start := text.find(string, done, done + len(string) + _GAP)) >= 0:
                self._place([(piece, start, 0, len(string))], [string])
                done = start + len(string)

    def _place(self, places: Sequence[tuple[Piece, int, int, int]], strings: Sequence[str]) -> None:
        """Make excerpts, given each piece, an offset in it, and its range in the joined strings."""
        first = index = 0
        for string in strings if places else ():
            located, is_ascii = locate_string(self._source, _offset(string))
            last = first + len(string)
            while index < len(places):
                piece, shift, start, end = places[index]
                left, right = max(start, first), min(end, last)
                if left < right:
                    shown = located.slice(left - first, right - first)
                    spell = escape if is_ascii else str
                    excerpt = Excerpt(shown, piece.insertions, shift + left - start, spell)
                    heappush(self._waiting, (shown.starts[0], next(self._order), excerpt))
                if end > last:
                    break
                index += 1
            first = last

    def _excerpts(self, before: int) -> Iterator[Piece]:
        while self._waiting and self._waiting[0][0] < before:
            start, _, excerpt = heappop(self._waiting)
            if start < self._done:
                raise InvalidJSON("a key is repeated in one object", start)
            end = excerpt.located.ends[-1]
            yield Piece(self._source[self._done : end], excerpt=excerpt, origin=self._done)
            self._done = end


def _pieces(file: TextFile, first_line: int, source: str, finder: MessageFinder) -> Iterator[Piece]:
    try:
        yield from _Cutter(source).pieces(finder.walk(parse(source)))
    except (InvalidJSON, BadMessage) as error:
        cause, place = error.args
        offset = place if isinstance(error, InvalidJSON) else _offset(place)
        raise file.error(first_line + source.rstrip().count("\n", 0, offset), cause) from None


def _read(
    file: TextFile, values: Iterable[tuple[int, str]], options: ReadOptions
) -> Iterator[Piece]:
    finder = MessageFinder(
        Keys(options.text_column, options.speaker_column, options.conversation_column)
    )
    found, blank = False, True
    for number, source in values:
        if not source.strip():
            yield Piece(source)
            continue
        finder.found = blank = False
        yield from _pieces(file, number, source, finder)
        yield from [] if finder.found else [Piece("", passed_over=NO_TEXT)]
        found |= finder.found
    if not (found or blank):
        key = repr(options.text_column) if options.text_column else '"text" or "content"'
        raise NoSpeechError(
            f"{file.name}:1: no message: expected objects with a {key} key; "
            "name the text's key with --text-column"
        )
    if options.speaker_column and found and not finder.found_speaker:
        raise file.error(1, f"no message has the key {options.speaker_column!r}")


def read_json(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    if file.length() > LARGEST_FILE:
        raise InputError(f"{file.name}: more than {LARGEST_FILE:,} characters; use JSON Lines")
    return _read(file, [(1, file.read())], options)


def read_json_lines(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    """Read lines that each hold one message, or whole conversations."""
    return _read(file, file.lines(), options)
