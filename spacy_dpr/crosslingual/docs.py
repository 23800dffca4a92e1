"""Documents as spaCy Docs.

A line of the text is `source<TAB>target<TAB>alignments`, because stock spaCy commands give a
component the text and nothing else. Gold classes are spans on the placeholders.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc, DocBin, SpanGroup
from spacy.vocab import Vocab

from ..errors import InputError, error_context
from ..formats.atomic import write_bytes
from ..formats.labelled import open_docbin
from ..pipeline.docs import text_of
from ..pipeline.gold import CORPUS_FORMAT, check_format
from .contexts import Context, Reach, contexts_of
from .pairs import NAME, Pair
from .sentences import TOKEN, Document, Sentence, parse_sentence
from .taskfile import grouped, read_task, write_task

#: A longer document is stored as several Docs, as spaCy refuses texts of a million characters.
_LONGEST_DOC = 500_000
_DOC_TOKEN = re.compile(r"([\t\n]|[^ \t\n]+)( ?)")


class Prediction(NamedTuple):
    #: The index of the sentence in the Doc, and of the placeholder among its target's tokens.
    sentence: int
    token: int
    #: Where the placeholder starts in `doc.text`.
    offset: int
    label: str
    probabilities: dict[str, float]


def predictions_of(doc: Doc) -> list[Prediction]:
    return [Prediction(*fields) for fields in doc.user_data.get(NAME, ())]


Doc.set_extension("pronoun_translations", getter=predictions_of, force=True)


class Parsed(NamedTuple):
    sentences: list[Sentence]
    #: For each sentence, where its placeholders start in the text.
    offsets: list[list[int]]


def parse_text(text: str) -> Parsed:
    parsed, start = Parsed([], []), 0
    for number, line in enumerate(text.split("\n"), 1):
        columns = line.split("\t")
        if line.strip() or len(columns) == 3:
            with error_context(f"line {number}"):
                if len(columns) != 3:
                    raise InputError(
                        "expected source<TAB>target<TAB>alignments, as "
                        f"spacy_dpr.crosslingual.make_input writes it, got {len(columns)} columns"
                    )
                sentence = parse_sentence(*columns)
            target = start + len(columns[0]) + 1
            starts = [target + match.start() for match in TOKEN.finditer(columns[1])]
            parsed.sentences.append(sentence)
            parsed.offsets.append(
                [starts[placeholder.target] for placeholder in sentence.placeholders]
            )
        start += len(line) + 1
    return parsed


def to_doc(vocab: Vocab, document: Document, pair: Pair) -> Doc:
    """Return a Doc with the classes as its spans' labels, and the removed words as their kb_ids."""
    text = "\n".join(sentence.line for sentence in document.sentences)
    tokens = _DOC_TOKEN.findall(text)
    doc = Doc(vocab, [word for word, _ in tokens], [bool(space) for _, space in tokens])
    spans, start = [], 0
    for sentence in document.sentences:
        target = start + len(sentence.source) + 1
        for index, label in enumerate(sentence.classes):
            token = target + sentence.placeholders[index].target
            span = doc[token : token + 1]
            span.label_ = pair.class_named(label)
            span.kb_id_ = sentence.words[index] if sentence.words else ""
            spans.append(span)
        start = target + len(sentence.target) + len(sentence.alignments) + 2
    attrs = {"format": CORPUS_FORMAT, "pair": pair.name, "id": document.id}
    doc.spans[NAME] = SpanGroup(doc, name=NAME, attrs=attrs, spans=spans)
    return doc


def to_document(doc: Doc, pair: Pair) -> Document:
    """Return a Doc's sentences, labelled where it has gold."""
    sentences, offsets = parse_text(text_of(doc))
    if NAME not in doc.spans:
        return Document(tuple(sentences))
    group = doc.spans[NAME]
    check_format(group)
    if group.attrs.get("pair", pair.name) != pair.name:
        raise InputError(f"expected data for {pair.name}, got data for {group.attrs['pair']}")
    spans = {span.start_char: span for span in group}
    for index, starts in enumerate(offsets):
        if gold := [spans.pop(offset) for offset in starts if offset in spans]:
            classes = tuple(span.label_ for span in gold)
            words = tuple(span.kb_id_ for span in gold if span.kb_id_)
            with error_context(f"sentence {index + 1}"):
                classes = tuple(map(pair.class_named, classes))
                sentences[index] = replace(sentences[index], classes=classes, words=words)
    if spans:
        raise InputError(f"the gold span at character {min(spans)} is not on a placeholder")
    return Document(tuple(sentences), group.attrs.get("id"))


def _parts(document: Document) -> Iterator[Document]:
    start, size = 0, 0
    for index, sentence in enumerate(document.sentences):
        length = len(sentence.line) + 1
        if size and size + length > _LONGEST_DOC:
            yield Document(document.sentences[start:index], document.id)
            start, size = index, 0
        size += length
    yield Document(document.sentences[start:], document.id)


def is_docbin(path: Path) -> bool:
    return path.suffix.lower() == ".spacy"


def read_documents(
    path: Path, pair: Pair, doc_ids: Path | None = None, encoding: str | None = None
) -> list[Document]:
    """Read a DocBin if the name ends in `.spacy`, and a five-column file if not."""
    if not is_docbin(path):
        return read_task(path, pair.name, doc_ids=doc_ids, encoding=encoding)
    if doc_ids is not None:
        raise InputError(f"{path}: a DocBin has its starts document ids")
    with open_docbin(path) as docs:
        parts = [to_document(doc, pair) for doc in docs]
    if any(part.id is None for part in parts):
        return parts
    sentences = (sentence for part in parts for sentence in part.sentences)
    return grouped(sentences, (part.id for part in parts for _ in part.sentences))


def write_documents(path: Path, documents: Sequence[Document], pair: Pair) -> None:
    """Write a DocBin if the name ends in `.spacy`, and a five-column file if not."""
    if is_docbin(path):
        vocab = Vocab()
        parts: Iterable[Document] = (part for document in documents for part in _parts(document))
        docs = (to_doc(vocab, part, pair) for part in parts)
        write_bytes(path, DocBin(attrs=["ORTH"], docs=docs).to_bytes())
    else:
        write_task(path, documents)


def as_contexts(inputs: Sequence[Context | Doc], reach: Reach) -> list[Context]:
    """Return a model's inputs as contexts. `spacy debug model` passes bare Docs."""
    documents = [parse_text(item.text).sentences for item in inputs if isinstance(item, Doc)]
    return [*(item for item in inputs if not isinstance(item, Doc)), *contexts_of(documents, reach)]
