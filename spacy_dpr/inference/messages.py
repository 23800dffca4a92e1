"""Restoring a caller's message list in its own shape."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from spacy.language import Language

from ..pipeline.extensions import AnnotatedTurn
from ..pipeline.loading import component_of
from ..text.conversation import Utterance, apply_edits
from ..text.entries import entry_of, listed, messages_in
from ..text.message_objects import Editable, as_data, with_edits
from ..text.messages import Message
from .conversations import annotate_group


def _edit(message: Message, turn: AnnotatedTurn) -> None:
    """Make each edit in the string of the message that holds the word beside it."""
    waiting, start = deque(turn.edits), 0
    for part in message.parts:
        for run in part:
            end, own = start + len(run.text), []
            while waiting and (at := waiting[0][0]) - (not turn.text[at : at + 1].strip()) < end:
                own.append(waiting.popleft()._replace(offset=at - start))
            if own and isinstance(run.text, Editable):
                run.text.edited = apply_edits(run.text, own)
            start = end
        start += 1


def restore_messages(nlp: Language, messages: Iterable[Any]) -> Any:
    """Return a copy of a list of messages, or of a record that holds them, with speech restored.

    Every message keeps its type and its other fields. System and tool messages are unchanged. If
    the pipeline has `pronoun_referents`, referents are written out too.
    """
    component_of(nlp)
    messages = listed(messages)
    data = as_data(messages, Editable)
    found = messages_in(data)
    spoken = [Utterance("") if reason else line for line, reason in map(entry_of, found)]
    for turn in annotate_group(nlp, [spoken])[0]:
        _edit(found[turn.turn.number], turn)
    return with_edits(messages, data)
