"""Restoring a chat one message at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from spacy.language import Language

from ..errors import InputError
from ..pipeline.docs import doc_of, transcript_of
from ..pipeline.extensions import DroppedPronoun, written_forms
from ..pipeline.loading import component_of, load_pipeline
from ..text.chinese import next_script
from ..text.conversation import Mark, Utterance
from ..text.entries import Entry, read_message
from ..text.messages import TEXT_FIELDS
from ..text.restoration import Restoration


@dataclass(frozen=True)
class LiveMessage:
    """One message's result. Offsets count from the start of the message."""

    pronouns: list[DroppedPronoun]
    restoration: Restoration

    @property
    def restored_text(self) -> str:
        return self.restoration.text


class LiveChat:
    """One conversation, with the results of the batch pipeline under `lookahead=0`.

    It keeps only the messages in the current window, so time and memory per message do not grow.
    Many chats can share one `nlp`, which defaults to the shipped fast weights.
    """

    def __init__(self, nlp: Language | None = None) -> None:
        self._nlp = load_pipeline("fast") if nlp is None else nlp
        self._component = component_of(self._nlp)
        self._component.ensure_ready()
        self._recent: list[dict[str, Any]] = []
        #: Where the current window's output starts in the transcript of the recent messages.
        self._origin = 0
        self._count = 0
        self._script = 0

    def add(self, message: str | Mapping[str, Any], speaker: str | None = None) -> LiveMessage:
        """Take a text and its speaker, or a dict as `make_doc` does."""
        if isinstance(message, str):
            message = {"text": message, "speaker": speaker}
        (utterance, passed_over), *more = read_message(self._count, message)
        if more and not any(key in message for key in TEXT_FIELDS[:2]):
            raise InputError(f"message {self._count}: holds {len(more) + 1} messages; add each")
        speaker, text = utterance.speaker, utterance.text
        spoken = bool(text.strip()) and not passed_over
        marks = self._find(utterance) if spoken else []
        pronouns = [DroppedPronoun.of(mark, self._count, speaker) for mark in marks]
        self._count += 1
        self._script = next_script(self._script, text if spoken else "")
        insertions = written_forms(marks, traditional=self._script > 0)
        return LiveMessage(pronouns, Restoration(text, tuple(insertions)))

    def _find(self, utterance: Utterance) -> list[Mark]:
        messages = [*self._recent, {"speaker": utterance.speaker, "text": utterance.text}]
        utterances = [*(Utterance(**message) for message in self._recent), utterance]
        doc = doc_of(self._nlp, map(Entry, utterances))
        transcript = transcript_of(doc)
        plan = self._component.plan(live=True)
        batches = plan.batches([doc], {0: transcript}, origin=self._origin)
        decoded = [pair for batch in batches for pair in self._component.decode(batch)]

        last = max((item.window for item, _ in decoded), key=lambda window: window.output_span)
        first_kept, self._origin = plan.windowing.resume_point(transcript, last)
        self._recent = messages[first_kept:]

        start = sum(len(message["text"]) + 1 for message in messages[:-1])
        marks = sorted(mark for _, marks in decoded for mark in marks if mark.offset >= start)
        return [mark._replace(offset=mark.offset - start) for mark in marks if not mark.unsure]
