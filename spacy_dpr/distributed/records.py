"""Annotating records that each hold one conversation. Nothing here needs Ray."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language

from ..errors import InputError
from ..formats.pieces import SURROGATE
from ..formats.textfile import LONGEST_LINE
from ..inference.conversations import annotate_group
from ..pipeline.extensions import AnnotatedTurn
from ..text.conversation import Utterance, insert
from ..text.messages import read_message

#: The fields that a record gains.
FIELDS = ("restored_text", "dropped_pronouns", "dropped_pronouns_error")


def failure(name: object, cause: object) -> dict[str, Any]:
    return dict(zip(FIELDS, (None, None, f"record {name}: {cause}"), strict=True))


def _utterances(messages: Any) -> list[Utterance]:
    if not isinstance(messages, list):
        raise InputError(f"expected a list of messages, got {type(messages).__name__}")
    utterances = []
    for number, message in enumerate(messages):
        speaker, text = read_message(number, message)
        if len(text) > LONGEST_LINE:
            raise InputError(f"message {number}: more than {LONGEST_LINE:,} characters")
        if SURROGATE.search(f"{speaker}{text}"):
            raise InputError(f"message {number}: holds half a surrogate pair")
        utterances.append(Utterance(text, speaker))
    return utterances


def _success(utterances: Sequence[Utterance], turns: Sequence[AnnotatedTurn]) -> dict[str, Any]:
    restored, pronouns = [utterance.text for utterance in utterances], []
    for annotated in turns:
        number = annotated.turn.number
        restored[number] = insert(annotated.text, annotated.insertions)
        pronouns += [{"utterance": number} | mark.to_dict() for mark in annotated.marks]
    return dict(zip(FIELDS, (restored, pronouns, None), strict=True))


def annotate_records(
    nlp: Language, names: Sequence[object], conversations: Sequence[Any]
) -> list[dict[str, Any]]:
    """Return `FIELDS` for each list of messages. A bad one gets an error with its name."""
    results, valid = {}, {}
    for index, (name, messages) in enumerate(zip(names, conversations, strict=True)):
        try:
            valid[index] = _utterances(messages)
        except InputError as error:
            results[index] = failure(name, error)
    for index, turns in zip(valid, annotate_group(nlp, list(valid.values())), strict=True):
        results[index] = _success(valid[index], turns)
    return [results[index] for index in range(len(names))]
