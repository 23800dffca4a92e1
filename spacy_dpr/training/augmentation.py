"""Varying labelled text, so that one model serves chat and subtitles."""

import random
import re
from collections.abc import Container
from dataclasses import dataclass, replace

from ..text.conversation import Conversation, Utterance
from ..text.labels import CONCRETE
from .deletion import delete_pronouns

_PUNCTUATION = re.compile(
    r"(?:[，。！？、；：…～“”,!?;~\s]|(?<![0-9A-Za-z])[.:]|[.:](?![0-9A-Za-z/]))+"
)


def _without_punctuation(utterance: Utterance, filler: str) -> Utterance:
    new_offsets: list[int] = []
    text, done = "", 0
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
        mark._replace(offset=new_offsets[mark.offset])
        for mark in utterance.marks
        if owners[new_offsets[mark.offset]] == mark.offset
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


@dataclass(frozen=True)
class Augmentation:
    #: The shares of conversations that lose their speakers, and their punctuation.
    no_speakers: float
    no_punctuation: float
    #: The share of written subjects and possessives that become dropped ones.
    deletion: float

    def apply(
        self, conversation: Conversation, rng: random.Random, labels: Container[str] = CONCRETE
    ) -> Conversation:
        if self.deletion:
            conversation = delete_pronouns(conversation, self.deletion, rng, labels)
        if rng.random() < self.no_speakers:
            conversation = drop_speakers(conversation)
        if rng.random() < self.no_punctuation:
            conversation = drop_punctuation(conversation, "" if rng.random() < 0.15 else " ")
        return conversation
