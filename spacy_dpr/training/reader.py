"""Augmented streams of training examples, from one corpus or several."""

import random
from collections.abc import Callable, Container, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError
from ..formats.labelled import read_labelled
from ..pipeline.docs import text_of
from ..pipeline.gold import to_gold_doc
from ..pipeline.loading import component_of
from ..text.conversation import Conversation, Utterance, flatten
from ..text.labels import base_label
from ..text.windows import CHARACTER_WINDOWS
from .augmentation import Augmentation
from .general import read_general

#: As much as a first window holds, so that an excerpt is read in one.
EXCERPT_SIZE = CHARACTER_WINDOWS.size + CHARACTER_WINDOWS.before
#: A smaller corpus is gone through several times in an epoch, so that its batches are full.
_LEAST_EPOCH = 5000


def excerpts(conversation: Conversation, size: int, rng: random.Random) -> Iterator[Conversation]:
    """Cut between utterances, at places that differ each time."""
    room = size if conversation.size <= size else rng.randint(size // 3, size)
    excerpt: list[Utterance] = []
    for utterance in conversation.utterances:
        if excerpt and len(utterance.text) >= room:
            yield conversation.with_utterances(excerpt)
            excerpt, room = [], size
        excerpt.append(utterance)
        room -= len(utterance.text) + 1
    if excerpt:
        yield conversation.with_utterances(excerpt)


def endless_excerpts(
    conversations: Sequence[Conversation],
    size: int,
    augmentation: Augmentation,
    rng: random.Random,
    labels: Container[str] = (),
) -> Iterator[Conversation]:
    """Yield epoch after epoch of shuffled, augmented excerpts.

    labels: The pronouns that may be deleted. By default those of the corpus, as in a new model.
    """
    labels = labels or {mark.label for talk in conversations for mark in flatten(talk)[1]}
    while True:
        parts = [part for whole in conversations for part in excerpts(whole, size, rng)]
        rng.shuffle(parts)
        yield from (augmentation.apply(part, rng, labels) for part in parts)


def _conversations(path: str | None) -> list[Conversation]:
    if path is None:
        raise InputError("no training data: pass --paths.train")
    conversations = [talk for talk in read_labelled(Path(path)) if talk.utterances]
    if not conversations:
        raise InputError(f"{path}: no labelled conversation to train on")
    return conversations


def _general(nlp: Language) -> list[Conversation]:
    """Return the general conversations whose labels the pipeline has."""
    known = set(component_of(nlp).labels)
    return [
        talk
        for talk in read_general("train")
        if all(base_label(mark.label) in known for mark in flatten(talk)[1])
    ]


class _Mixture:
    """Draws excerpts from a corpus and from those that are mixed in. Each is read at first need."""

    def __init__(self, path: str | None, size: int, augmentation: Augmentation) -> None:
        self._path, self._size, self._augmentation = path, size, augmentation
        self._rng = random.Random()
        self._streams: dict[str | None, Iterator[Conversation]] = {}

    @cached_property
    def main(self) -> list[Conversation]:
        return _conversations(self._path)

    def _next(self, name: str | None, read: Callable[[], list[Conversation]]) -> Conversation:
        if name not in self._streams:
            self._streams[name] = endless_excerpts(
                read(), self._size, self._augmentation, self._rng
            )
        return next(self._streams[name])

    def examples(
        self, nlp: Language, extra: str | None, extra_share: float, general_share: float = 0.0
    ) -> Iterator[tuple[Example, int]]:
        """Yield examples without end, each with the characters that it takes of the main corpus."""
        self._rng.seed(random.getrandbits(64))
        general = _general(nlp) if general_share else []
        # The general text is in short conversations, so its share is counted in characters.
        drawn = general_drawn = 0
        while True:
            size = 0
            if general and general_drawn < general_share * drawn:
                excerpt = self._next("", lambda: general)
                general_drawn += excerpt.size
            elif extra is not None and self._rng.random() < extra_share:
                excerpt = self._next(extra, lambda: _conversations(extra))
            else:
                excerpt = self._next(None, lambda: self.main)
                size = excerpt.size
            drawn += excerpt.size
            reference = to_gold_doc(nlp.vocab, excerpt)
            yield Example(nlp.make_doc(text_of(reference)), reference), size


@registry.readers("spacy_dpr.Stream.v1")
def make_stream(
    path: str | None,
    extra: str | None = None,
    extra_share: float = 0.5,
    size: int = EXCERPT_SIZE,
    no_speakers: float = 0.4,
    no_punctuation: float = 0.2,
    deletion: float = 0.0,
) -> Callable[[Language], Iterator[Example]]:
    """Draw excerpts as `make_epochs` does, but without end."""
    augmentation = Augmentation(float(no_speakers), float(no_punctuation), float(deletion))
    mixture = _Mixture(path, size, augmentation)
    return lambda nlp: (example for example, _ in mixture.examples(nlp, extra, float(extra_share)))


@registry.readers("spacy_dpr.Stream.v2")
def make_epochs(
    path: str | None,
    extra: str | None = None,
    extra_share: float = 0.5,
    general_share: float = 0.0,
    size: int = EXCERPT_SIZE,
    no_speakers: float = 0.4,
    no_punctuation: float = 0.2,
    deletion: float = 0.0,
) -> Callable[[Language], Iterator[Example]]:
    """Draw an epoch of excerpts of about `size` characters. Use it with `max_epochs = -1`.

    extra, extra_share: A second corpus, and the share of excerpts drawn from it.
    general_share: The share of characters drawn from the package's own general text.
    no_speakers, no_punctuation, deletion: See `Augmentation`.
    """
    shares = float(extra_share), float(general_share)
    if not all(0 <= share < 1 for share in shares):
        raise InputError(f"expected extra_share and general_share from 0 to below 1, got {shares}")
    augmentation = Augmentation(float(no_speakers), float(no_punctuation), float(deletion))
    mixture = _Mixture(path, size, augmentation)

    def epoch(nlp: Language) -> Iterator[Example]:
        left = max(sum(talk.size for talk in mixture.main), _LEAST_EPOCH)
        for example, taken in mixture.examples(nlp, extra, *shares):
            yield example
            if (left := left - taken) <= 0:
                return

    return epoch
