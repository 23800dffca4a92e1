"""CSV and TSV chat exports.

Fields are found by their place in the line, which the csv module does not report, so that
quoting and spacing stay as they are.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..errors import InputError
from .pieces import SEPARATION, Piece, ReadOptions, utterance_piece
from .textfile import LONGEST_LINE, TextFile

#: The usual headers, most telling first.
_HEADERS = {
    "text": "text content message utterance msg body messagetext messagecontent strcontent sentence"
    " 消息内容 訊息內容 聊天内容 聊天內容 发言内容"
    " 内容 內容 消息 訊息 文本 正文 台词 台詞 发言 發言",
    "speaker": "speaker sender role from author user username nickname name talker sendername"
    " speakerid senderid userid 说话人 說話人 发言人 發言人 发送者 發送者 发送人"
    " 發送人 发送方 傳送者 发件人 昵称 暱稱 用户 用戶 用户名 角色 姓名 名字",
    "conversation": "conversationid conversation dialogueid dialogid sessionid session chatid"
    " threadid 会话id 會話id 会话 會話 对话id 對話id 会话编号 对话编号",
}
_DELIMITERS = ",\t;|"
#: The header is among this many first lines.
_PREAMBLE = 30
_QUOTED = re.compile(r' *"((?:[^"]++|"")*+)("?) *')
_DOUBLED_QUOTE = re.compile('""')


class _Field(NamedTuple):
    start: int
    end: int
    quoted: bool


def _fields(record: str, delimiter: str) -> list[_Field] | None:
    """Return where each field's text lies, or None if a quoted one is still open."""
    fields, start, stop = [], 0, len(record.rstrip("\r\n"))
    while start <= stop:
        quoted = _QUOTED.match(record, start)
        if quoted and not quoted[2]:
            return None
        if quoted and (quoted.end() >= stop or record[quoted.end()] == delimiter):
            fields.append(_Field(*quoted.span(1), quoted=True))
            end = quoted.end()
        else:
            end = record.find(delimiter, start, stop)
            end = stop if end < 0 else end
            fields.append(_Field(start, end, quoted=False))
        start = end + 1
    return fields


def _values(record: str, fields: list[_Field]) -> list[str]:
    values = ((record[start:end], quoted) for start, end, quoted in fields)
    return [(value.replace('""', '"') if quoted else value).strip() for value, quoted in values]


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header).lower()


def _find_header(file: TextFile, options: ReadOptions) -> tuple[int, str, dict[str, int], int]:
    """Return the header's line, the delimiter, each role's column, and the number of columns."""
    named = {role: getattr(options, f"{role}_column") for role in _HEADERS}
    wanted = {
        role: [_key(name)] if name else _HEADERS[role].split() for role, name in named.items()
    }
    candidates = []
    for number, line in islice(file.lines(), _PREAMBLE):
        for delimiter in _DELIMITERS:
            keys = [_key(value) for value in _values(line, _fields(line, delimiter) or [])]
            columns = {
                role: keys.index(found)
                for role, names in wanted.items()
                if (found := next((name for name in names if name in keys), None)) is not None
            }
            if "text" in columns:
                candidates.append((number, delimiter, columns, len(keys)))
    if not candidates:
        expected = (
            repr(named["text"]) if named["text"] else "text, content, message, 内容 or the like"
        )
        raise InputError(
            f"{file.name}:1: no column is headed {expected}; name the text's column with "
            "--text-column, or use --from text if there is no header"
        )
    best = max(candidates, key=lambda each: (len(each[2]), each[3] > 1, -each[0]))
    for role, name in named.items():
        if name and role not in best[2]:
            raise file.error(best[0], f"no column is headed {name!r}")
    return best


def _records(
    file: TextFile, header: int, delimiter: str
) -> Iterator[tuple[int, str, list[_Field]]]:
    """Yield each record's first line, text and fields. Lines down to the header have none."""
    lines = file.lines()
    for number, record in lines:
        while number > header and (fields := _fields(record, delimiter)) is None:
            # Only a line with a quotation mark can close the field.
            more = ""
            for _, line in lines:
                more += line
                if '"' in line.replace('""', "") or len(more) > LONGEST_LINE:
                    break
            record += more
            if not more or len(record) > LONGEST_LINE:
                raise file.error(number, "a quotation mark opens a field and is never closed")
        yield number, record, (fields or []) if number > header else []


def read_table(file: TextFile, options: ReadOptions) -> Iterator[Piece]:
    header, delimiter, columns, width = _find_header(file, options)
    conversation = None
    for number, record, fields in _records(file, header, delimiter):
        values = _values(record, fields)
        if not any(values):
            yield Piece(record)
            continue
        if len(values) <= columns["text"] or any(values[width:]):
            raise file.error(number, f"expected {width} fields as in the header, got {len(values)}")
        row = {role: values[column] for role, column in columns.items() if column < len(values)}
        if row.get("conversation") and row["conversation"] != conversation:
            conversation = row["conversation"]
            yield SEPARATION
        start, end, quoted = fields[columns["text"]]
        special = _DOUBLED_QUOTE if quoted else None
        yield utterance_piece(
            record, start, end, row.get("speaker"), special=special, decode=lambda _: '"'
        )
