"""An endless, augmented stream of training examples from one corpus or two."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..dialogue import Conversation, Mark, Utterance
from ..errors import InputError
from ..formats.labelled import read_labelled
from ..gold import to_gold_doc
from ..turns import text_of
from .deletion import delete_pronouns

_PUNCTUATION = re.compile(r"(?:[，。！？、；：…～“”,!?;~\s]|(?<![0-9A-Za-z])[.:]|[.:](?![0-9A-Za-z/]))+")


def _without_punctuation(utterance: Utterance, filler: str) -> Utterance:
    text, new_offsets, done = "", [], 0
    for match in _PUNCTUATION.finditer(utterance.text):
        new_offsets += range(len(text), len(text) + match.start() - done)
        text += utterance.text[done : match.start()]
        new_offsets += [len(text)] * len(match[0])
        text += filler if text and match.end() < len(utterance.text) else ""
        done = match.end()
    new_offsets += range(len(text), len(text) + len(utterance.text) - done + 1)
    text += utterance.text[done:]
    if not text:
        return utterance
    # Where old places meet, the one before the next word wins.
    owners = {new_offsets[mark.offset]: mark.offset for mark in utterance.marks}
    marks = (
        Mark(new_offsets[offset], label, score)
        for offset, label, score in utterance.marks
        if owners[new_offsets[offset]] == offset
    )
    return replace(utterance, text=text, marks=tuple(marks))


def drop_punctuation(conversation: Conversation, filler: str = " ") -> Conversation:
    """Write a conversation as subtitles are written: a space for each run of punctuation."""
    return conversation.with_utterances(
        _without_punctuation(utterance, filler) for utterance in conversation.utterances
    )


def drop_speakers(conversation: Conversation) -> Conversation:
    return conversation.with_utterances(
        replace(utterance, speaker=None) for utterance in conversation.utterances
    )


def _excerpts(conversation: Conversation, size: int, rng: random.Random) -> Iterator[Conversation]:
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


def _epochs(path: Path, size: int, rng: random.Random) -> Iterator[Conversation]:
    conversations = [each for each in read_labelled(path) if each.utterances]
    if not conversations:
        raise InputError(f"{path}: no labelled conversation to train on")
    while True:
        excerpts = [part for each in conversations for part in _excerpts(each, size, rng)]
        rng.shuffle(excerpts)
        yield from excerpts


@registry.readers("spacy_dpr.Stream.v1")
def make_stream(
    path: str | None,
    extra: str | None = None,
    extra_share: float = 0.5,
    size: int = 248,
    no_speakers: float = 0.4,
    no_punctuation: float = 0.2,
    deletion: float = 0.0,
) -> Callable[[Language], Iterator[Example]]:
    """Draw excerpts of about `size` characters without end. Use it with `max_epochs = -1`.

    extra, extra_share: A second corpus, and the share of excerpts drawn from it.
    no_speakers, no_punctuation: The shares of excerpts that lose these.
    deletion: The share of written subjects and possessives that become dropped ones.
    """
    rng = random.Random()
    # Each file is read once, when it is first drawn from.
    main_excerpts, extra_excerpts = (_epochs(Path(str(each)), size, rng) for each in (path, extra))

    def stream(nlp: Language) -> Iterator[Example]:
        if path is None:
            raise InputError("no training data: pass --paths.train")
        rng.seed(random.getrandbits(64))
        while True:
            from_extra = extra is not None and rng.random() < float(extra_share)
            excerpt = next(extra_excerpts if from_extra else main_excerpts)
            if deletion:
                excerpt = delete_pronouns(excerpt, float(deletion), rng)
            if rng.random() < float(no_speakers):
                excerpt = drop_speakers(excerpt)
            if rng.random() < float(no_punctuation):
                excerpt = drop_punctuation(excerpt, "" if rng.random() < 0.15 else " ")
            reference = to_gold_doc(nlp.vocab, excerpt)
            yield Example(nlp.make_doc(text_of(reference)), reference)

    return stream
