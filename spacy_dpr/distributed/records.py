"""Annotating records that each hold one conversation. Nothing here needs Ray."""

from collections.abc import Collection, Sequence
from typing import Any

from spacy.language import Language

from ..errors import InputError
from ..formats.textfile import LONGEST_LINE
from ..inference.conversations import annotate_group
from ..inference.summary import Summary
from ..pipeline.extensions import AnnotatedTurn
from ..text.conversation import Utterance, insert
from ..text.entries import Entry, read_messages
from ..text.roles import as_context

#: The fields that a record gains.
FIELDS = ("restored_text", "dropped_pronouns", "dropped_pronouns_error")


def failure(name: object, cause: object) -> dict[str, Any]:
    return dict(zip(FIELDS, (None, None, f"record {name}: {cause}"), strict=True))


def _entries(messages: Any, roles: Collection[str] | None) -> list[Entry]:
    entries = read_messages(messages, roles)
    for number, (utterance, _) in enumerate(entries):
        if len(utterance.text) > LONGEST_LINE:
            raise InputError(f"message {number}: more than {LONGEST_LINE:,} characters")
    return entries


def _success(
    entries: Sequence[Entry], turns: Sequence[AnnotatedTurn], summary: Summary
) -> dict[str, Any]:
    restored, pronouns = [entry.utterance.text for entry in entries], []
    by_number = {annotated.turn.number: annotated for annotated in turns}
    for number, entry in enumerate(entries):
        summary.count(annotated := by_number.get(number), entry.passed_over)
        if annotated:
            restored[number] = insert(annotated.text, annotated.insertions)
            pronouns += [{"utterance": number} | mark.to_dict() for mark in annotated.marks]
    return dict(zip(FIELDS, (restored, pronouns, None), strict=True))


def annotate_records(
    nlp: Language,
    names: Sequence[object],
    conversations: Sequence[Any],
    roles: Collection[str] | None = None,
) -> tuple[list[dict[str, Any]], Summary]:
    """Return `FIELDS` for each list of messages. A bad one gets an error with its name."""
    results, valid, summary = {}, {}, Summary()
    for index, (name, messages) in enumerate(zip(names, conversations, strict=True)):
        try:
            valid[index] = _entries(messages, roles)
        except InputError as error:
            results[index] = failure(name, error)
    group = [
        [as_context(utterance, reason) or Utterance("") for utterance, reason in entries]
        for entries in valid.values()
    ]
    for index, turns in zip(valid, annotate_group(nlp, group), strict=True):
        results[index] = _success(valid[index], turns, summary)
    return [results[index] for index in range(len(names))], summary
