"""Restored text, and offsets between it and the original."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from .conversation import insert


@dataclass(frozen=True)
class Restoration:
    """A text, and the pronouns to insert into it."""

    original: str
    #: Each is an offset into `original` and the text to insert there, in order.
    insertions: tuple[tuple[int, str], ...]

    @cached_property
    def text(self) -> str:
        return insert(self.original, self.insertions)

    @cached_property
    def _added(self) -> list[int]:
        """The characters inserted before each insertion, then in all."""
        return [0, *accumulate(len(form) for _, form in self.insertions)]

    @cached_property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """Where each insertion starts and ends in `text`."""
        pairs = zip(self.insertions, self._added, strict=False)
        return tuple(
            (offset + added, offset + added + len(form)) for (offset, form), added in pairs
        )

    def to_restored(self, offset: int) -> int:
        """Return where the original character at `offset` stands in `text`."""
        _check(offset, self.original)
        return offset + self._added[bisect_right(self.insertions, offset, key=lambda pair: pair[0])]

    def to_original(self, offset: int) -> int:
        """Return where a character of `text` came from, or where it was inserted."""
        _check(offset, self.text)
        passed = bisect_right(self.spans, offset, key=lambda span: span[0])
        if passed and offset < self.spans[passed - 1][1]:
            return self.insertions[passed - 1][0]
        return offset - self._added[passed]


def _check(offset: int, text: str) -> None:
    if not 0 <= offset <= len(text):
        raise IndexError(f"expected an offset from 0 to {len(text)}, got {offset}")
