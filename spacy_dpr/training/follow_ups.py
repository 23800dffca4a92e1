"""Training examples for `pronoun_referents`, varied so that it learns cues and not names."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry

from ..errors import InputError
from ..formats.labelled import read_labelled
from ..pipeline.docs import text_of
from ..pipeline.gold import to_gold_doc
from ..text.conversation import Conversation, Edit, Referent, Utterance, apply_edits
from ..text.labels import UNNAMED
from .augmentation import drop_speakers

_PUNCTUATION = re.compile("[，。！？、]+")
_BRACKETS = re.compile("[《》“”「」]")


def _edited(utterance: Utterance, edits: Sequence[Edit]) -> Utterance:
    """Edit a text, moving its referents along. Other marks are dropped."""

    def moved(referent: Referent) -> Referent:
        shift = sum(len(new) - length for at, new, length in edits if at < referent.offset)
        return referent._replace(offset=referent.offset + shift)

    referents = None if utterance.referents is None else tuple(map(moved, utterance.referents))
    return Utterance(apply_edits(utterance.text, edits), utterance.speaker, referents=referents)


def _substituted(
    conversation: Conversation, pattern: re.Pattern[str], new: Callable[[str], str]
) -> Conversation:
    """Replace a pattern in the texts and in the names, unless a mark would be left adrift."""
    utterances = []
    for utterance in conversation.utterances:
        edits = [
            Edit(it.start(), new(it[0]), len(it[0])) for it in pattern.finditer(utterance.text)
        ]
        places = [referent.offset for referent in utterance.referents or ()]
        if any(at < place < at + length for at, _, length in edits for place in places):
            return conversation
        edited = _edited(utterance, edits)
        if not edited.text.strip():
            return conversation
        if edited.referents:
            names = (pattern.sub(lambda match: new(match[0]), it.name) for it in edited.referents)
            renamed = (
                it._replace(name=name) for it, name in zip(edited.referents, names, strict=True)
            )
            edited = replace(edited, referents=tuple(renamed))
        utterances.append(edited)
    return conversation.with_utterances(utterances)


def _names(conversation: Conversation) -> list[str]:
    return sorted({it.name for line in conversation.utterances for it in line.referents or ()})


def _renamed(
    conversation: Conversation, by_ending: Mapping[str, Sequence[str]], rng: random.Random
) -> Conversation:
    """Swap each referent for another that ends alike, and so is likely of the same kind."""
    swaps = {name: rng.choice(by_ending[name[-1]]) for name in _names(conversation)}
    if not swaps or len(set(swaps.values())) < len(swaps):
        return conversation
    pattern = re.compile("|".join(map(re.escape, sorted(swaps, key=len, reverse=True))))
    return _substituted(conversation, pattern, swaps.__getitem__)


def _toggled(utterance: Utterance) -> Utterance:
    """Write out a line's only dropped pronoun, or drop a written one that opens it."""
    if len(utterance.referents or ()) != 1 or not utterance.referents:
        return utterance
    offset, length, label, name, _ = utterance.referents[0]
    rest = utterance.text[offset + length :]
    if not length and label != UNNAMED:
        edit, pronoun = Edit(offset, label), label.removesuffix("的")
        referent = Referent(offset, len(pronoun), pronoun, name)
    elif length and offset <= 1 and len(rest) > 3 and rest[0] not in "和跟与俩":
        edit = Edit(offset, "", length + rest.startswith("的"))
        referent = Referent(offset, 0, label + "的" * rest.startswith("的"), name)
    else:
        return utterance
    return Utterance(apply_edits(utterance.text, [edit]), utterance.speaker, referents=(referent,))


def _varied(
    conversation: Conversation,
    by_ending: Mapping[str, Sequence[str]],
    rng: random.Random,
    rename: float,
) -> Conversation:
    lines = list(conversation.utterances)
    while lines[-1].referents is None:
        lines.pop()
    conversation = conversation.with_utterances(
        _toggled(line) if rng.random() < 0.15 else line for line in lines
    )
    if rng.random() < rename:
        conversation = _renamed(conversation, by_ending, rng)
    if rng.random() < 0.3:
        conversation = _substituted(conversation, _BRACKETS, lambda _: "")
    if rng.random() < 0.15:
        filler = rng.choice(["", " "])
        conversation = _substituted(conversation, _PUNCTUATION, lambda _: filler)
    elif rng.random() < 0.3:
        conversation = _substituted(conversation, re.compile("[。？]$"), lambda _: "")
    return drop_speakers(conversation) if rng.random() < 0.2 else conversation


@registry.readers("spacy_dpr.FollowUps.v1")
def make_reader(
    path: str | None, extra: str | None = None, extra_share: float = 0.1, rename: float = 0.4
) -> Callable[[Language], Iterator[Example]]:
    """Read an epoch of conversations with referents, varied anew. Use it with `max_epochs = -1`.

    extra, extra_share: A second corpus, and how many of its conversations come for each of `path`.
    rename: The share of conversations whose referents are swapped for other names.
    """

    @cache
    def labelled(source: str | None) -> list[Conversation]:
        if source is None:
            raise InputError("no training data: pass --paths.train")
        return read_follow_ups(Path(source))

    def epoch(nlp: Language) -> Iterator[Example]:
        rng, conversations = random.Random(random.getrandbits(64)), list(labelled(path))
        if extra:
            count = round(float(extra_share) * len(conversations))
            conversations += rng.choices(labelled(extra), k=count)
        by_ending = defaultdict(list)
        for name in (name for conversation in conversations for name in _names(conversation)):
            by_ending[name[-1]].append(name)
        for conversation in rng.sample(conversations, len(conversations)):
            reference = to_gold_doc(nlp.vocab, _varied(conversation, by_ending, rng, float(rename)))
            yield Example(nlp.make_doc(text_of(reference)), reference)

    return epoch


def read_follow_ups(path: Path) -> list[Conversation]:
    """Read the conversations that have a line labelled for referents."""
    conversations = [
        talk
        for talk in read_labelled(path)
        if any(it.referents is not None for it in talk.utterances)
    ]
    if not conversations:
        raise InputError(f"{path}: no line is labelled for referents, as in <它=故宫>")
    return conversations
