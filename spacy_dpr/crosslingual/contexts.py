"""The words that a model reads for one placeholder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from .sentences import Sentence


@dataclass(frozen=True)
class Reach:
    """How far a model reads. Each pair of numbers is (before, after)."""

    source_words: tuple[int, int]
    target_words: tuple[int, int]
    #: Other sentences that those words may come from.
    sentences: tuple[int, int]


class Side(NamedTuple):
    """Words in reading order, with the index of the pronoun or placeholder among them."""

    words: list[str]
    centre: int


class Context(NamedTuple):
    #: Its place in the list that it was made for.
    number: int
    source: Side
    target: Side
    #: The indices in `source.words` that the placeholder is aligned with, ascending.
    aligned: list[int]

    @property
    def length(self) -> int:
        return len(self.source.words) + len(self.target.words)


def _side(
    sentences: Sequence[Sentence],
    at: int,
    name: str,
    centre: int,
    words: tuple[int, int],
    reach: Reach,
) -> Side:
    def tokens(index: int) -> tuple[str, ...]:
        return getattr(sentences[index], name)

    earlier = range(at - 1, max(at - reach.sentences[0], 0) - 1, -1)
    later = range(at + 1, min(at + reach.sentences[1] + 1, len(sentences)))
    current = tokens(at)
    before = chain(
        current[:centre][::-1], chain.from_iterable(tokens(sentence)[::-1] for sentence in earlier)
    )
    after = chain(current[centre + 1 :], chain.from_iterable(map(tokens, later)))
    left = list(islice(before, words[0]))[::-1]
    return Side([*left, current[centre], *islice(after, words[1])], len(left))


def contexts_of(
    documents: Iterable[Sequence[Sentence]], reach: Reach, *, labelled: bool = False
) -> Iterator[Context]:
    """Yield the context of each placeholder, or of each labelled one, in order."""
    targets = (
        (sentences, at, placeholder)
        for sentences in documents
        for at, sentence in enumerate(sentences)
        if sentence.classes or not labelled
        for placeholder in sentence.placeholders
    )
    for number, (sentences, at, placeholder) in enumerate(targets):
        source = _side(sentences, at, "source", placeholder.source, reach.source_words, reach)
        target = _side(sentences, at, "target", placeholder.target, reach.target_words, reach)
        shift = source.centre - placeholder.source
        linked = {
            left + shift for left, right in sentences[at].alignments if right == placeholder.target
        }
        aligned = sorted({source.centre} | (linked & set(range(len(source.words)))))
        yield Context(number, source, target, aligned)
