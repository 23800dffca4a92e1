"""Cutting CSV and TSV into records and fields.

Fields are found by their place in the record, which the csv module does not report, so that
quoting and spacing stay as they are.
"""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from .textfile import LONGEST_LINE, TextFile

_OPENING = re.compile(r' *+"')
_CLOSING = re.compile(r'(?:[^"]++|"")*+(") *+')


class Field(NamedTuple):
    """Where a field's text lies in its record."""

    start: int
    end: int
    quoted: bool


class Record(NamedTuple):
    number: int
    raw: str
    fields: list[Field]

    @property
    def values(self) -> list[str]:
        values = ((self.raw[start:end], quoted) for start, end, quoted in self.fields)
        return [(value.replace('""', '"') if quoted else value).strip() for value, quoted in values]


class RecordReader:
    """Reads records from numbered lines, looking at each character a bounded number of times."""

    def __init__(
        self, file: TextFile, lines: Iterator[tuple[int, str]], delimiter: str, width: int = 0
    ) -> None:
        """width: The number of columns. With 0, a quotation mark that is not closed is text."""
        self._file, self._lines, self._delimiter, self._width = file, lines, delimiter, width
        self._ahead: deque[tuple[int, str]] = deque()

    def _next_line(self) -> tuple[int, str] | None:
        return self._ahead.popleft() if self._ahead else next(self._lines, None)

    def _ends_field(self, closing: re.Match[str]) -> bool:
        return closing.string[closing.end() : closing.end() + 1] in (
            "",
            "\r",
            "\n",
            self._delimiter,
        )

    def _is_row(self, line: str) -> bool:
        return line.count("\t") == self._width - 1 > 0 and not line.startswith("\t")

    def _rest_of_field(self, number: int, room: int) -> list[str]:
        """Return the further lines of an open field, or none if its quotation mark is text."""
        taken, closing = [], None
        while not closing and room >= 0 and (entry := self._next_line()):
            taken.append(entry)
            closing, room = _CLOSING.match(entry[1]), room - len(entry[1])
        lines, tabbed = [line for _, line in taken], self._delimiter == "\t"
        if closing and self._ends_field(closing) and room >= 0:
            # Most TSV is written with no quoting, so an inch mark rows later closes nothing.
            rows = all(self._is_row(line) for line in lines if line.strip())
            if not (tabbed and rows and (len(lines) > 1 or "\t" in closing[0] or self._width > 2)):
                return lines
        if self._width and not tabbed:
            raise self._file.error(number, "a quotation mark opens a field and is never closed")
        self._ahead.extendleft(reversed(taken))
        return []

    def _record(self, number: int, line: str) -> Record:
        lines, fields = [line], []
        #: Where the current line starts in the record, where the field starts in it, and its end.
        origin, start, stop = 0, 0, len(line.rstrip("\r\n"))
        while start <= stop:
            opening = _OPENING.match(line, start)
            first = origin + (opening.end() if opening else start)
            closing = opening and _CLOSING.match(line, opening.end())
            room = LONGEST_LINE - origin - len(line)
            if opening and not closing and (more := self._rest_of_field(number, room)):
                origin += len(line) + sum(map(len, more[:-1]))
                lines += more
                line, closing = more[-1], _CLOSING.match(more[-1])
                stop = len(line.rstrip("\r\n"))
            if closing and self._ends_field(closing):
                fields.append(Field(first, origin + closing.start(1), quoted=True))
                end = closing.end()
            else:
                end = line.find(self._delimiter, start, stop)
                end = stop if end < 0 else end
                fields.append(Field(origin + start, origin + end, quoted=False))
            start = end + 1
        return Record(number, "".join(lines), fields)

    def __iter__(self) -> Iterator[Record]:
        while entry := self._next_line():
            yield self._record(*entry)
