"""Training examples of one labelled sentence each, so that a batch mixes documents."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError
from .docs import read_documents, to_doc
from .pairs import Pair, pair_named
from .sentences import Document, Sentence


def _neighbours(
    sentences: Sequence[Sentence], indices: Iterable[int], words: int
) -> list[Sentence]:
    """Take sentences, unlabelled, until both languages have this many words."""
    taken: list[Sentence] = []
    source = target = 0
    for index in indices:
        if min(source, target) >= words:
            break
        taken.append(replace(sentences[index], classes=(), words=()))
        source, target = source + len(taken[-1].source), target + len(taken[-1].target)
    return taken


def excerpts(
    documents: Sequence[Document], pair: Pair, before: int, after: int, per_class: int | None
) -> Iterator[Document]:
    """Yield each labelled sentence with its neighbours, in a fixed random order."""
    places = [
        (document.sentences, index)
        for document in documents
        for index, sentence in enumerate(document.sentences)
        if sentence.classes
    ]
    random.Random(0).shuffle(places)
    counts: Counter[str] = Counter()
    for sentences, index in places:
        classes = list(map(pair.class_named, sentences[index].classes))
        if per_class is None or any(counts[name] < per_class for name in classes):
            counts.update(classes)
            earlier = _neighbours(sentences, range(index - 1, -1, -1), before)
            later = _neighbours(sentences, range(index + 1, len(sentences)), after)
            yield Document((*earlier[::-1], sentences[index], *later))


@registry.readers("spacy_dpr.TranslationSentences.v1")
def make_reader(
    path: str | None, pair: str, before: int = 0, after: int = 0, per_class: int | None = None
) -> Callable[[Language], Iterator[Example]]:
    """Read a DocBin or a five-column file.

    before, after: Whole neighbouring sentences come along until they hold this many words.
    per_class: Leave a sentence out once each of its classes has this many examples.
    """
    languages = pair_named(pair)

    # spaCy reads the corpus several times before it starts to train.
    @cache
    def examples(nlp: Language) -> list[Example]:
        if path is None:
            raise InputError("no training data: pass --paths.train")
        chosen = excerpts(
            read_documents(Path(path), languages), languages, before, after, per_class
        )
        docs = [to_doc(nlp.vocab, excerpt, languages) for excerpt in chosen]
        if not docs:
            raise InputError(f"{path}: no labelled placeholder to train on")
        return [Example(doc, doc) for doc in docs]

    return lambda nlp: iter(examples(nlp))
