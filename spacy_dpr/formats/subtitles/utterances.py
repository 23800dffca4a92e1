"""From the lines of cues to utterances, each read whole and once."""

import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from ...text.chinese import fold
from ...text.conversation import Utterance
from ...text.speech import NOTES, why_not_speech
from ..pieces import SEPARATION, Excerpt, Insertion, Piece, ReadOptions, spoken_piece
from .cues import Cue
from .lines import Line, lines_of
from .speech import SpeechFilter

_FINAL = re.compile(rf"[。！？!?.…⋯‥~～{NOTES}][”’」』\"']?$|[”」』]$|——$|\*$")
_OPENING = tuple(NOTES + "*")
#: No sentence is wrapped over more characters.
_LONGEST_WRAP = 500
#: In seconds: the gap that viewers do not see, and the gap that rolling captions may leave.
_SEAMLESS, _ROLLING = 0.05, 2.0
#: The cues and other lines that are read together, and the lines that a later copy may repeat.
_BATCH, _REMEMBERED = 5000, 20_000


@dataclass
class _Shown:
    """A line of speech, and where its insertions come from."""

    line: Line
    cue: Cue
    #: Whether other lines of speech share its cue.
    stacked: bool
    #: Whether it follows the last line of speech directly.
    follows: bool
    #: The fuller form of it that the next cue shows.
    grows_into: "_Shown | None" = None
    insertions: list[Insertion] | None = None
    shift: int = 0
    #: Whether its sentence goes on in the next line.
    wraps: bool = False

    def gap(self, other: "_Shown") -> float:
        return max(self.cue.start - other.cue.end, other.cue.start - self.cue.end)

    def may_repeat(self, other: "_Shown") -> bool:
        """Tell whether two lines are on the screen as one: layered, held or rolled up."""
        speakers = {self.line.speaker, other.line.speaker} - {None}
        if self.cue is other.cue or len(speakers) > 1:
            return False
        rolls = (self.stacked or other.stacked) and not (self.follows or self.line.opens)
        return self.gap(other) <= (_ROLLING if rolls else _SEAMLESS)

    def continues(self, before: "_Shown") -> bool:
        """Tell whether this line is the rest of a wrapped sentence."""
        line, last = self.line, before.line
        parted = line.opens or line.text.startswith(_OPENING) or _FINAL.search(last.text[-3:])
        # Some files give each line in both scripts.
        repeats = fold(line.text) == fold(last.text)
        return self.follows and not (parted or repeats) and line.style == last.style


def _mark_growth(cues: Sequence[Sequence[_Shown]]) -> None:
    """Link the lines of captions that appear word by word."""
    for earlier, later in reversed(list(pairwise(cues))):
        last = earlier[-1]
        for shown in later:
            longer = shown.grows_into or shown.line.text != last.line.text
            after = shown.cue.start > last.cue.start and shown.gap(last) <= _SEAMLESS
            if longer and after and shown.line.text.startswith(last.line.text):
                last.grows_into = (shown.grows_into or shown) if shown.may_repeat(last) else None


class _Speech:
    """Makes the utterances of a file's cues, in order."""

    def __init__(self, pause: float) -> None:
        self._pause = pause
        self._last: _Shown | None = None
        self._seen: OrderedDict[tuple[str, float | None], _Shown] = OrderedDict()

    def _original(self, text: str, shown: _Shown) -> _Shown | None:
        seen = (self._seen.get((text, start)) for start in (shown.cue.start, None))
        return next((other for other in seen if other and shown.may_repeat(other)), None)

    def _remember(self, text: str, shown: _Shown) -> None:
        for start in (shown.cue.start, None):
            self._seen[text, start] = shown
            self._seen.move_to_end((text, start))
        while len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)

    def pieces(self, lines: Sequence[_Shown]) -> Iterator[Piece]:
        """Yield the new utterances of one cue, and give every line its insertions."""
        sentence: list[_Shown] = []
        for shown, below in zip(lines, [*lines[1:], None], strict=True):
            original = self._original(shown.line.text, shown)
            # A line of a new sentence is no copy, though the last cue had the same words.
            ends_new = sentence and shown.continues(sentence[-1])
            goes_on = (
                below and below.continues(shown) and not self._original(below.line.text, below)
            )
            if original and (ends_new or (original.wraps and goes_on)):
                original = None
            length = sum(len(part.line.text) for part in sentence)
            fresh = not (original or shown.grows_into)
            if sentence and not (
                fresh and shown.continues(sentence[-1]) and length < _LONGEST_WRAP
            ):
                yield from self._sentence(sentence)
                sentence = []
            if original and not shown.grows_into:
                shown.insertions, shown.shift = original.insertions, original.shift
                self._remember(shown.line.text, shown)
            elif fresh:
                sentence.append(shown)
        if sentence:
            yield from self._sentence(sentence)

    def _sentence(self, lines: Sequence[_Shown]) -> Iterator[Piece]:
        first, text = lines[0], "".join(shown.line.text for shown in lines)
        if reason := why_not_speech(text):
            yield from [Piece("", passed_over=reason)] * len(lines)
            return
        original = self._original(text, first)
        shift, frozen = original.shift if original else 0, []
        for shown in lines:
            frozen += [(shift + start, shift + end) for start, end in shown.line.located.units()]
            shown.wraps = shown is not lines[-1]
            shown.shift, shift = shift, shift + len(shown.line.text)
        piece = spoken_piece(Utterance(text, first.line.speaker, frozen=tuple(frozen)))
        for shown in lines:
            shown.insertions = original.insertions if original else piece.insertions
            self._remember(shown.line.text, shown)
        self._remember(text, first)
        if not original:
            # ASS events need not be in order, so a jump back is a pause too.
            if self._last and first.gap(self._last) >= self._pause:
                yield SEPARATION
            yield piece
        self._last = first


def _cut(cue: Cue, lines: Iterable[_Shown]) -> Iterator[Piece]:
    done = 0
    for shown in lines:
        located, source = shown.line.located, shown.grows_into or shown
        if source.insertions is not None:
            excerpt, end = Excerpt(located, source.insertions, source.shift), located.ends[-1]
            yield Piece(cue.raw[done:end], excerpt=excerpt, origin=done)
            done = end
    yield Piece(cue.raw[done:])


def read_cues(items: Callable[[], Iterator[Cue | Piece]], options: ReadOptions) -> Iterator[Piece]:
    """Yield the pieces of a subtitle file, which `items` reads afresh at each call."""
    speech_filter = SpeechFilter(
        (item for item in items() if isinstance(item, Cue)), options.styles
    )
    speech, stream = _Speech(options.pause), items()
    while batch := list(islice(stream, _BATCH)):
        spoken: dict[int, list[_Shown]] = {}
        for index, cue in enumerate(batch):
            if isinstance(cue, Cue):
                lines = list(lines_of(cue))
                reasons = speech_filter.reasons(cue, lines)
                yield from (Piece("", passed_over=reason) for reason in reasons if reason)
                stacked = reasons.count(None) > 1
                for at, line in enumerate(lines):
                    if not reasons[at]:
                        follows = at > 0 and not reasons[at - 1]
                        spoken.setdefault(index, []).append(_Shown(line, cue, stacked, follows))
        _mark_growth(list(spoken.values()))
        for shown in spoken.values():
            yield from speech.pieces(shown)
        for index, item in enumerate(batch):
            yield from _cut(item, spoken.get(index, ())) if isinstance(item, Cue) else [item]
