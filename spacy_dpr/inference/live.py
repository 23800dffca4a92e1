"""Restoring a chat one message at a time."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from spacy.language import Language

from ..architectures.incremental import WindowCache, read_window, reads_incrementally
from ..errors import InputError
from ..pipeline.base import limit_threads_after_fork
from ..pipeline.decoding import choose_marks
from ..pipeline.docs import doc_of, transcript_of
from ..pipeline.extensions import DroppedPronoun, get_pronoun_referents, set_marks, written_forms
from ..pipeline.loading import component_of, load_pipeline, referents_of
from ..pipeline.stored_referents import PronounReferent
from ..text.antecedents import LOOKBACK, within_reach
from ..text.chinese import next_script
from ..text.conversation import Mark, Referent, Utterance, apply_edits
from ..text.entries import Entry, check_encodable, entry_of, messages_in_item
from ..text.message_objects import as_data
from ..text.messages import TEXT_FIELDS, speaker_of
from ..text.resolution import resolving_edits
from ..text.restoration import Restoration
from ..text.transcript import History, Transcript
from ..text.windows import Window, Windowing

#: The version of a saved chat.
CHAT_FORMAT = 1


@dataclass(frozen=True)
class LiveMessage:
    """One message's result. Offsets count from the start of the message."""

    pronouns: list[DroppedPronoun]
    restoration: Restoration
    #: Empty unless the pipeline has `pronoun_referents`. Each Span is in a Doc of recent messages.
    referents: Sequence[PronounReferent] = ()

    @property
    def resolved_text(self) -> str:
        text = self.restoration.original
        named = [
            Referent(it.offset, it.length, it.label, it.referent.text) for it in self.referents
        ]
        return apply_edits(text, resolving_edits(text, named, self.restoration.insertions))

    @property
    def restored_text(self) -> str:
        return self.restoration.text


class LiveChat:
    """One conversation, with the results of the batch pipeline under `lookahead=0`.

    It keeps only the current window, so time and memory per message do not grow. Many chats can
    share one `nlp`, which defaults to the shipped fast weights. Use each in one thread at a time.
    """

    def __init__(self, nlp: Language | None = None) -> None:
        self._nlp = load_pipeline("fast") if nlp is None else nlp
        self._component = component_of(self._nlp)
        self._component.ensure_ready()
        self._history = History()
        #: Where the current window's output starts in the history.
        self._origin = 0
        self._count = 0
        self._script = 0
        self._cache: WindowCache | None = None
        #: The speaker and text of the messages that a referent can be in, if any are looked for.
        self._earlier: Sequence[Sequence[Any]] = ()

    def add(self, message: Any, speaker: str | None = None) -> LiveMessage:
        """Take one message as `make_doc` does. `speaker` replaces any that it names."""
        utterance, passed_over = self._read(message, speaker)
        speaker, text = utterance.speaker, utterance.text
        spoken = bool(text.strip()) and not passed_over
        marks = self._find(utterance) if spoken else []
        pronouns = [
            DroppedPronoun.of(mark, self._count, speaker) for mark in marks if not mark.unsure
        ]
        referents = self._resolve(utterance, marks) if spoken else []
        self._count += 1
        self._script = next_script(self._script, text if spoken else "")
        insertions = written_forms(
            (mark for mark in marks if not mark.unsure), traditional=self._script > 0
        )
        return LiveMessage(pronouns, Restoration(text, tuple(insertions)), tuple(referents))

    def _read(self, message: Any, speaker: str | None) -> Entry:
        data = as_data(message)
        first, *more = messages_in_item(self._count, data)
        if more and not any(key in data for key in TEXT_FIELDS[:2]):
            raise InputError(f"message {self._count}: holds {len(more) + 1} messages; add each")
        if name := speaker_of({"speaker": speaker}):
            first = check_encodable(self._count, replace(first, speaker=name))
        return entry_of(first)

    def _find(self, utterance: Utterance) -> list[Mark]:
        component, new = self._component, len(self._history.text)
        limit_threads_after_fork()
        doc = doc_of(self._nlp, [Entry(utterance)])
        transcript = self._history.followed_by(transcript_of(doc), utterance.speaker)
        plan = component.plan(live=True)
        windows = plan.windows({0: transcript}, origin=self._origin)
        items = [item for item in windows if item.window.output_span.end > new]

        marks: list[Mark] = []
        cache, labels, cutoffs = None, component.labels, component.cutoffs
        # A long message is quicker in batches, and a best path needs its whole window.
        brief = len(items) <= 2 and cutoffs.threshold is not None
        if brief and reads_incrementally(component.model, plan):
            for item in items:
                # The cache is that of the window that the chat has reached.
                earlier = self._cache if item.window.output_span.start == self._origin else None
                slots, marginals, cache = read_window(component.model, labels, item, earlier, new)
                marks += choose_marks(transcript, slots, marginals, labels, cutoffs)
        else:
            for batch in plan.grouped([doc], items):
                marks += [mark for _, found in component.decode(batch) for mark in found]

        self._keep(transcript, utterance.speaker, plan.windowing, windows[-1].window)
        self._cache = cache
        return sorted(marks)

    def _resolve(self, utterance: Utterance, marks: Sequence[Mark]) -> list[PronounReferent]:
        if not (component := referents_of(self._nlp)):
            return []
        # Earlier messages are frozen, since they have had their referents.
        earlier = [Utterance(text, who, frozen=((0, len(text)),)) for who, text in self._earlier]
        doc = doc_of(self._nlp, map(Entry, [*earlier, utterance]))
        start = sum(len(line.text) + 1 for line in earlier)
        set_marks(doc, (mark._replace(offset=start + mark.offset) for mark in marks), causal=True)
        records = get_pronoun_referents(component(doc))
        self._earlier = [*self._earlier, (utterance.speaker, within_reach(utterance.text))][
            -LOOKBACK:
        ]
        return [replace(it, offset=it.offset - start, utterance=self._count) for it in records]

    def _keep(
        self, transcript: Transcript, speaker: str | None, windowing: Windowing, last: Window
    ) -> None:
        start = windowing.resume_point(transcript, last)
        self._history = History.of(transcript, [*self._history.speakers, speaker], start)
        self._origin = last.output_span.start - start

    def to_bytes(self) -> bytes:
        """Return the chat's state, without the model. It holds the last few messages' text."""
        state = self._history._asdict() | {"format": CHAT_FORMAT, "earlier": self._earlier}
        state |= {"origin": self._origin, "count": self._count, "script": self._script}
        return zlib.compress(json.dumps(state, ensure_ascii=False).encode())

    def from_bytes(self, data: bytes) -> Self:
        """Go on from what `to_bytes` returned, and return the chat."""
        try:
            # zlib's checksum finds any damage.
            state = json.loads(zlib.decompress(data))
            if state["format"] > CHAT_FORMAT:
                raise InputError(
                    f"the chat was saved in format {state['format']}, and this release reads up "
                    f"to {CHAT_FORMAT}: upgrade spacy-dpr"
                )
            history = History(*(state[name] for name in History._fields))
            position = state["origin"], state["count"], state["script"], state.get("earlier", ())
        except (zlib.error, json.JSONDecodeError, KeyError, TypeError) as error:
            raise InputError("the bytes are damaged, or are not a saved LiveChat") from error
        self._history, self._cache = history, None
        self._origin, self._count, self._script, self._earlier = position
        return self

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cache": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. Release 0.1 kept the recent messages themselves."""
        self.__dict__.update({"_history": History(), "_earlier": (), "_cache": None} | state)
        for message in self.__dict__.pop("_recent", ()):
            speaker = message["speaker"]
            turn = transcript_of(doc_of(self._nlp, [Entry(Utterance(**message))]))
            transcript = self._history.followed_by(turn, speaker)
            self._history = History.of(transcript, [*self._history.speakers, speaker], 0)
