"""The shared task's five-column files, and the document ids that go with them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from ..errors import InputError, error_context
from ..formats.atomic import atomic_path
from ..formats.textfile import open_text
from .pairs import Pair, pair_named
from .sentences import Document, Sentence, parse_sentence, tokens_of

_COLUMNS = ("classes", "removed words", "source", "target", "alignments")


def read_lines(path: Path, encoding: str | None) -> Iterator[tuple[str, str]]:
    """Yield each line's place, as `file:number`, and its text."""
    with open_text(path, encoding, latin=True) as file:
        for number, line in file.lines():
            yield f"{file.name}:{number}", line.rstrip("\r\n")


def read_rows(path: Path, encoding: str | None) -> Iterator[tuple[str, list[str]]]:
    """Yield the place and the five columns of each line. Blank lines are no sentences."""
    for place, line in read_lines(path, encoding):
        columns = line.split("\t")
        if not line.strip() and len(columns) < len(_COLUMNS):
            continue
        if len(columns) < len(_COLUMNS) or any(map(str.strip, columns[len(_COLUMNS) :])):
            raise InputError(
                f"{place}: expected {len(_COLUMNS)} tab-separated columns "
                f"({', '.join(_COLUMNS)}), got {len(columns)}"
            )
        yield place, columns[: len(_COLUMNS)]


def read_sentences(path: Path, pair: Pair, encoding: str | None) -> Iterator[tuple[str, Sentence]]:
    for place, (classes, words, source, target, links) in read_rows(path, encoding):
        with error_context(place):
            sentence = parse_sentence(source, target, links, classes, words)
            for label in sentence.classes:
                pair.class_named(label)
        yield place, sentence


def read_ids(path: Path, count: int, encoding: str | None) -> list[str]:
    """Read the document id of each of `count` sentences: the first field of each line."""
    ids = [fields[0] for _, line in read_lines(path, encoding) if (fields := tokens_of(line))]
    if len(ids) != count:
        raise InputError(f"{path}: expected {count} document ids, one a sentence, got {len(ids)}")
    return ids


def grouped(sentences: Iterable[Sentence], ids: Iterable[str | None]) -> list[Document]:
    runs = groupby(zip(sentences, ids, strict=True), key=lambda row: row[1])
    return [Document(tuple(sentence for sentence, _ in rows), id_) for id_, rows in runs]


def _ids_beside(path: Path) -> Path:
    return path.parent / f"{path.name}.doc-ids"


def read_task(
    path: str | Path, pair: str, *, doc_ids: str | Path | None = None, encoding: str | None = None
) -> list[Document]:
    """Read a five-column file, with `lemma|POS` or inflected targets.

    doc_ids: A file with each sentence's document id. By default it is PATH.doc-ids, and
        where that is absent the file is one document.
    """
    path = Path(path)
    sentences = [sentence for _, sentence in read_sentences(path, pair_named(pair), encoding)]
    if not sentences:
        raise InputError(f"{path}: no sentence in this file")
    if doc_ids is None and not _ids_beside(path).is_file():
        return [Document(tuple(sentences))]
    return grouped(
        sentences, read_ids(Path(doc_ids or _ids_beside(path)), len(sentences), encoding)
    )


def format_task(documents: Iterable[Document]) -> Iterator[str]:
    for document in documents:
        for sentence in document.sentences:
            yield f"{' '.join(sentence.classes)}\t{' '.join(sentence.words)}\t{sentence.line}\n"


def write_task(path: str | Path, documents: Iterable[Document]) -> None:
    """Write a five-column file in UTF-8. Document ids go to PATH.doc-ids."""
    path, documents = Path(path), list(documents)
    files = {path: format_task(documents)}
    has_ids = len(documents) > 1 or any(document.id is not None for document in documents)
    if _ids_beside(path).exists() or (has_ids and (path.is_file() or not path.exists())):
        files[_ids_beside(path)] = _format_ids(documents)
    with ExitStack() as stack:
        for name, lines in files.items():
            with open(
                stack.enter_context(atomic_path(name)), "w", encoding="utf-8", newline=""
            ) as file:
                file.writelines(lines)


def _format_ids(documents: Sequence[Document]) -> Iterator[str]:
    for number, document in enumerate(documents, 1):
        id_ = str(number) if document.id is None else document.id
        if tokens_of(id_) != (id_,):
            raise InputError(f"expected a document id with no whitespace in it, got {id_!r}")
        yield f"{id_}\n" * len(document.sentences)
