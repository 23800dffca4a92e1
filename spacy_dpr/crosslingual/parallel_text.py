"""Reading, tokenizing and word-aligning parallel text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..errors import InputError, error_context, require_extra
from ..training.alignment import Links, align_both_ways
from .pairs import Pair, normalise
from .sentences import Document, Sentence, is_placeholder, parse_alignments, tokens_of
from .taskfile import grouped, read_ids, read_lines

_SEPARATORS = ("<d>", "[doc]")


@cache
def _moses(language: str) -> Callable[[str], Iterable[str]]:
    """The shared task's text was split by Moses's tokenizer: `c' est`, `it 's`."""
    require_extra("align", "sacremoses")
    from sacremoses import MosesTokenizer

    tokenizer = MosesTokenizer(language)
    return lambda text: tokenizer.tokenize(normalise(text), escape=False)


def to_sentence(
    source: str, target: str, pair: Pair, *, tokenized: bool, links: str = ""
) -> Sentence:
    """A word that looks like a placeholder is put in lower case."""
    sides = [
        tokens_of(text) if tokenized else _moses(language)(text)
        for text, language in zip((source, target), pair.name.split("-"), strict=True)
    ]
    words = (word.lower() if is_placeholder(word) else word for word in sides[1])
    return Sentence(tuple(sides[0]), tuple(words), parse_alignments(links))


def read_columns(paths: Sequence[Path], encoding: str | None) -> list[list[tuple[str, str]]]:
    """Read files that go line for line. Return each line's place and text in all of them."""
    files = [list(read_lines(path, encoding)) for path in paths]
    used = [
        max((n for n, (_, text) in enumerate(rows, 1) if text.strip()), default=0) for rows in files
    ]
    for path, lines, count in zip(paths, files, used, strict=True):
        if len(lines) < max(used):
            raise InputError(
                f"{paths[used.index(max(used))]} has {max(used)} lines and {path} has {count}: "
                "expected them to go line for line"
            )
    return [[lines[index] for lines in files] for index in range(max(used))]


def read_parallel(
    source: Path,
    target: Path,
    pair: Pair,
    *,
    alignments: Path | None = None,
    doc_ids: Path | None = None,
    tokenized: bool = False,
    encoding: str | None = None,
) -> list[Document]:
    """Read a text and its translation. A line of `<d>` or `[doc]` in both starts a document."""
    sentences: list[Sentence] = []
    numbers: list[str] = []
    number = 1
    paths = [source, target, *([alignments] if alignments else [])]
    for row in read_columns(paths, encoding):
        texts = [text.strip() for _, text in row]
        separators = [text in _SEPARATORS for text in texts[:2]]
        if all(separators):
            if numbers and numbers[-1] == str(number):  # an empty document takes no number
                number += 1
        elif any(separators):
            raise InputError(f"{row[0][0]}: a document starts here in only one of the two texts")
        elif any(texts):
            with error_context(row[-1][0]):
                links = texts[2] if alignments else ""
                split = tokenized or alignments is not None
                sentences.append(
                    to_sentence(texts[0], texts[1], pair, tokenized=split, links=links)
                )
            numbers.append(str(number))
    if not sentences:
        raise InputError(f"{source}: no sentence in this file")
    return grouped(sentences, read_ids(doc_ids, len(sentences), encoding) if doc_ids else numbers)


def symmetrise(forward: Links, reverse: Links) -> tuple[tuple[int, int], ...]:
    """Keep the links that both directions find, and those between words that have no other."""
    links = forward & reverse
    sources, targets = {left for left, _ in links}, {right for _, right in links}
    for left, right in sorted(forward ^ reverse):
        if left not in sources and right not in targets:
            links.add((left, right))
            sources.add(left)
            targets.add(right)
    return tuple(sorted(links))


def align(documents: Sequence[Document]) -> list[Document]:
    """Word-align the sentences that have no alignments. The others help to train the aligner."""
    sentences = [sentence for document in documents for sentence in document.sentences]
    # eflomal splits at any whitespace, and a token may hold a no-break space.
    source, target = (
        [" ".join("".join(word.split()) or "_" for word in words) for words in side]
        for side in (
            [sentence.source for sentence in sentences],
            [sentence.target for sentence in sentences],
        )
    )
    alignments = iter(align_both_ways(source, target))

    def aligned(sentence: Sentence) -> Sentence:
        links = symmetrise(*next(alignments))
        return sentence if sentence.alignments else replace(sentence, alignments=links)

    return [
        Document(tuple(map(aligned, document.sentences)), document.id) for document in documents
    ]
