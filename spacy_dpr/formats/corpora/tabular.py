"""The BaiduZhidao and SMS corpora, in the layouts that the loaders of Yang et al. (2020) read."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...text.conversation import Conversation, Utterance
from ..textfile import read_text
from .tokens import TRACE, from_tokens

_ZHIDAO_LABELS: dict[int, str | None] = dict(
    enumerate(["我", "你", "它", "他", "她", "我们", "你们", "它们", "他们", "她们", "other"], 1)
)
_SMS_NAMES = (
    "我 你 它 previous_utterance pleonastic 她 他 我们 generic 他们 event 它们 other 你们 "
    "existential 她们"
)
_SMS_LABELS: dict[int, str | None] = dict(enumerate([None, *_SMS_NAMES.split()]))
_SMS_COLUMNS = ("xml_number", "utt_index", "label_g", "x_part")
#: The header is among this many first lines.
_PREAMBLE = 30

Split = tuple[str | None, Conversation]


def _rows(
    path: Path, encoding: str | None, is_start: Callable[[list[str]], bool], expected: str
) -> Iterator[tuple[str, list[str]]]:
    """Yield each row's place and cells, from the first row that `is_start` accepts."""
    source = read_text(path, encoding)
    for delimiter in "\t,;":
        reader = csv.reader(
            io.StringIO(source, newline=None), delimiter=delimiter, skipinitialspace=True
        )
        rows = ([cell.strip() for cell in row] for row in reader)
        try:
            if first := next(filter(is_start, islice(rows, _PREAMBLE)), None):
                yield f"{path}:{reader.line_num}", first
                yield from ((f"{path}:{reader.line_num}", row) for row in rows if any(row))
                return
        except csv.Error as error:
            raise InputError(f"{path}:{reader.line_num}: {error}") from error
    raise InputError(f"{path}: expected {expected}")


def _number(cell: str, place: str) -> int:
    if not re.fullmatch(r"\d{1,9}(?:\.0*)?", cell):
        raise InputError(f"{place}: expected a document's number, got {cell[:20]!r}")
    return int(float(cell))


def _list(cell: str, place: str) -> list[Any]:
    try:
        values = json.loads(cell)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list) or not all(isinstance(value, int | str) for value in values):
        raise InputError(f"{place}: expected a JSON list of ids, got {cell[:20]!r}")
    return values


def _looked_up(cell: str, table: Mapping[int, Any], kind: str, place: str) -> list[Any]:
    try:
        return [table[value] for value in _list(cell, place)]
    except KeyError as error:
        raise InputError(f"{place}: unknown {kind} id {error}") from None


def _by_split(documents: dict[int, list[Utterance]], starts: dict[int, str]) -> Iterator[Split]:
    """`starts` has the number of each split's first document."""
    for number, utterances in documents.items():
        split = starts[max(start for start in starts if start <= number)]
        yield split, Conversation(tuple(utterance for utterance in utterances if utterance.text))


def read_zhidao(path: Path, encoding: str | None = None) -> Iterator[Split]:
    documents: dict[int, list[Utterance]] = defaultdict(list)
    expected = "rows of a dialogue's number, its tokens and a list of label ids"
    for place, row in _rows(
        path,
        encoding,
        lambda row: len(row) > 1 and row[0][:1].isdecimal() and len(row[0]) < 10,
        expected,
    ):
        if len(row) < 3 or any(row[3:]):
            raise InputError(f"{place}: expected 3 columns, got {len(row)}")
        words, labels = row[1].split(), _looked_up(row[2], _ZHIDAO_LABELS, "label", place)
        if (dropped := sum(bool(TRACE.fullmatch(word)) for word in words)) != len(labels):
            raise InputError(f"{place}: {dropped} dropped pronouns, but {len(labels)} labels")
        tokens = [(labels.pop(0), "") if TRACE.fullmatch(word) else (None, word) for word in words]
        documents[_number(row[0], place)].append(from_tokens(tokens, place))
    return _by_split(documents, {0: "train", 1038: "dev", 1254: "test"})


def _words(vocabulary: Path | None) -> dict[int, str]:
    if vocabulary is None:
        raise InputError("the SMS corpus holds word ids, so name its JSON file with --vocabulary")
    source = read_text(vocabulary)
    try:
        pairs = json.loads(source).items()
        return {
            int(id_): "" if TRACE.fullmatch(word) or word == "*" else word for word, id_ in pairs
        }
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{vocabulary}: expected a JSON object from words to ids") from error


def read_sms(
    path: Path, encoding: str | None = None, *, vocabulary: Path | None
) -> Iterator[Split]:
    words, documents = _words(vocabulary), defaultdict(list)
    expected = f"the columns {', '.join(_SMS_COLUMNS)}"
    rows = _rows(
        path, encoding, lambda row: set(_SMS_COLUMNS) <= set(map(str.lower, row)), expected
    )
    header = [name.lower() for name in next(rows)[1]]
    columns = [header.index(name) for name in _SMS_COLUMNS]
    for place, row in rows:
        if len(row) <= max(columns):
            raise InputError(f"{place}: expected {len(header)} columns, got {len(row)}")
        number, ids, labels, speakers = (row[column] for column in columns)
        lists = (
            _looked_up(labels, _SMS_LABELS, "label", place),
            _looked_up(ids, words, "word", place),
            _list(speakers, place),
        )
        if len(set(map(len, lists))) > 1:
            raise InputError(f"{place}: utt_index, label_g and x_part differ in length")
        for speaker, run in groupby(zip(*lists, strict=True), lambda token: token[2]):
            utterance = from_tokens((token[:2] for token in run), place, str(speaker))
            documents[_number(number, place)].append(utterance)
    return _by_split(documents, {0: "test", 99: "train", 586: "dev"})
