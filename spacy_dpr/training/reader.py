"""An endless, augmented stream of training examples from one corpus or two."""

import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError
from ..formats.labelled import read_labelled
from ..pipeline.docs import text_of
from ..pipeline.gold import to_gold_doc
from ..text.conversation import Conversation, Utterance, flatten
from ..text.windows import CHARACTER_WINDOWS
from .augmentation import Augmentation

#: As much as a first window holds, so that an excerpt is read in one.
EXCERPT_SIZE = CHARACTER_WINDOWS.size + CHARACTER_WINDOWS.before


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
    conversations: Sequence[Conversation], size: int, augmentation: Augmentation, rng: random.Random
) -> Iterator[Conversation]:
    """Yield epoch after epoch of shuffled, augmented excerpts."""
    # A model takes its labels from the corpus, so deleting must not bring new ones.
    labels = {mark.label for conversation in conversations for mark in flatten(conversation)[1]}
    while True:
        parts = [part for whole in conversations for part in excerpts(whole, size, rng)]
        rng.shuffle(parts)
        yield from (augmentation.apply(part, rng, labels) for part in parts)


def _epochs(
    path: Path, size: int, augmentation: Augmentation, rng: random.Random
) -> Iterator[Conversation]:
    conversations = [
        conversation for conversation in read_labelled(path) if conversation.utterances
    ]
    if not conversations:
        raise InputError(f"{path}: no labelled conversation to train on")
    yield from endless_excerpts(conversations, size, augmentation, rng)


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
    """Draw excerpts of about `size` characters without end. Use it with `max_epochs = -1`.

    extra, extra_share: A second corpus, and the share of excerpts drawn from it.
    no_speakers, no_punctuation, deletion: See `Augmentation`.
    """
    rng = random.Random()
    augmentation = Augmentation(float(no_speakers), float(no_punctuation), float(deletion))
    # Each file is read once, when it is first drawn from.
    main_excerpts, extra_excerpts = (
        _epochs(Path(str(source)), size, augmentation, rng) for source in (path, extra)
    )

    def stream(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError("no training data: pass --paths.train")
        rng.seed(random.getrandbits(64))
        while True:
            from_extra = extra is not None and rng.random() < float(extra_share)
            excerpt = next(extra_excerpts if from_extra else main_excerpts)
            reference = to_gold_doc(nlp.vocab, excerpt)
            yield Example(nlp.make_doc(text_of(reference)), reference)

    return stream
