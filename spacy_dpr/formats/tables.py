"""CSV and TSV chat exports."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..text.messages import (
    ROLE_FIELDS,
    SPEAKER_FIELDS,
    TEXT_FIELDS,
    field_name,
    field_names,
    role_of,
)
from .pieces import SEPARATION, NoSpeechError, Piece, ReadOptions, utterance_piece
from .records import RecordReader
from .textfile import TextFile

#: The usual headers, most telling first.
_HEADERS = {
    "text": TEXT_FIELDS,
    "speaker": SPEAKER_FIELDS,
    "conversation": field_names(
        "conversationid conversation dialogueid dialogid sessionid session chatid threadid"
        " 会话id 會話id 会话 會話 对话id 對話id 会话编号 对话编号"
    ),
}
_DELIMITERS = ",\t;|"
#: The header is among this many first lines.
_PREAMBLE = 30
_DOUBLED_QUOTE = re.compile('""')


class _Header(NamedTuple):
    number: int
    delimiter: str
    names: list[str]
    #: The index of the text's column, and of the speaker's and the conversation's if there are any.
    columns: dict[str, int]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.names))

    def is_title_of(self, later: "_Header") -> bool:
        """Tell a title that looks like a header from a header whose data row looks like one."""
        lone = self.filled == 1 and bool(self.names[0])
        return later.filled > self.filled and (lone or len(later.columns) > len(self.columns))


def _candidates(file: TextFile, wanted: dict[str, tuple[str, ...]]) -> Iterator[_Header]:
    above: dict[str, list[str]] = {}
    for entry in islice(file.lines(), _PREAMBLE):
        headers = []
        for delimiter in _DELIMITERS:
            (record,) = RecordReader(file, iter([entry]), delimiter)
            names = list(map(field_name, record.values))
            columns = {
                role: names.index(name)
                for role, usual in wanted.items()
                if (name := next((name for name in usual if name in names), None)) is not None
            }
            before, above[delimiter] = above.get(delimiter, []), names
            # Under a full row of the same width, one known word is more likely data.
            is_data = len(columns) == 1 < len(before) == len(names) and all(before)
            if "text" in columns and (not is_data or len(wanted["text"]) == 1):
                headers.append(_Header(record.number, delimiter, names, columns))
        if headers:
            yield max(headers, key=lambda header: (len(header.columns), len(header.names) > 1))


def _find_header(file: TextFile, options: ReadOptions) -> _Header:
    named = {role: getattr(options, f"{role}_column") for role in _HEADERS}
    wanted = {role: (field_name(name),) if name else _HEADERS[role] for role, name in named.items()}
    header = None
    for candidate in _candidates(file, wanted):
        if header is None or header.is_title_of(candidate):
            header = candidate
    if header is None:
        expected = (
            repr(named["text"]) if named["text"] else "text, content, message, 内容 or the like"
        )
        raise NoSpeechError(
            f"{file.name}:1: no column is headed {expected}; name the text's column with "
            "--text-column, or use --from text if there is no header"
        )
    for role, name in named.items():
        if name and role not in header.columns:
            raise file.error(header.number, f"no column is headed {name!r}")
    return header


def read_table(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    header, lines, conversation = _find_header(file, options), file.lines(), None
    columns, width = header.columns, len(header.names)
    kinds = {name: at for at, name in enumerate(header.names) if name in ROLE_FIELDS}
    yield from (Piece(line) for _, line in islice(lines, header.number))
    for record in RecordReader(file, lines, header.delimiter, width):
        values = record.values
        if not any(values):
            yield Piece(record.raw)
            continue
        if len(values) <= columns["text"] or any(values[width:]):
            cause = f"expected {width} fields as in the header, got {len(values)}"
            raise file.error(record.number, cause)
        row, kind = (
            {name: values[at] for name, at in places.items() if at < len(values)}
            for places in (columns, kinds)
        )
        if row.get("conversation") and row["conversation"] != conversation:
            conversation = row["conversation"]
            yield SEPARATION
        start, end, quoted = record.fields[columns["text"]]
        doubled = _DOUBLED_QUOTE.finditer(record.raw, start, end) if quoted else ()
        markup = ((*match.span(), '"') for match in doubled)
        speaker, role = row.get("speaker"), role_of(kind)
        yield utterance_piece(record.raw, start, end, speaker, markup=markup, role=role)
