"""The turns of a Doc."""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import srsly
from spacy.attrs import IDX, LENGTH, ORTH, SPACY
from spacy.language import Language
from spacy.tokens import Doc, Span

from .dialogue import Turn, find_turns, trimmed_turn
from .errors import InputError
from .graph import Ints, Transcript, transcribe

TURNS_KEY = "dropped_pronouns_turns"
# id, kb_id, label, start, end, start_char, end_char
_SAVED_SPAN = struct.Struct(">QQQllll")


def read_message(number: int, message: Any) -> tuple[str | None, str]:
    if not isinstance(message, Mapping):
        raise InputError(f"message {number}: expected a dict, got {type(message).__name__}")
    if "text" not in message and "content" not in message:
        raise InputError(f'message {number}: expected a "text" or "content" key')
    text = message.get("text", message.get("content"))
    if not isinstance(text, str | None):
        raise InputError(f"message {number}: expected its text as a str, got {type(text).__name__}")
    speaker = message.get("speaker", message.get("role"))
    return None if speaker is None else str(speaker), text or ""


def make_doc(nlp: Language, messages: Iterable[Mapping[str, Any]]) -> Doc:
    """Tokenize `{"speaker", "text"}` or `{"role", "content"}` dicts as one conversation.

    The Doc's text is the messages joined by newlines, with no names. Pass it to `nlp` or
    `nlp.pipe` to annotate it.
    """
    texts, turns, start = [], [], 0
    for number, message in enumerate(messages):
        speaker, text = read_message(number, message)
        if turn := trimmed_turn(number, start, text, speaker):
            turns.append(turn)
        texts.append(text)
        start += len(text) + 1
    doc = nlp.make_doc("\n".join(texts))
    starts, _ = token_edges(doc)
    spans = []
    for turn in turns:
        first, last = starts.searchsorted([turn.start, turn.end]).tolist()
        spans.append(Span(doc, first, last, label=turn.speaker or "", span_id=str(turn.number)))
    doc.spans[TURNS_KEY] = spans
    return doc


def token_edges(doc: Doc) -> tuple[Ints, Ints]:
    """Return the offsets where the tokens start, and where they end."""
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).reshape(-1, 2).T
    return starts, starts + lengths


def text_of(doc: Doc) -> str:
    """Return `doc.text`, several times faster, since it makes no Token objects."""
    words, spaces = doc.to_array([ORTH, SPACY]).reshape(-1, 2).T
    keys, indices = np.unique(words, return_inverse=True)
    strings = np.array([doc.vocab.strings[key] for key in keys.tolist()], dtype=object)[indices]
    strings[spaces > 0] += " "
    return "".join(strings)


def turns_of(doc: Doc, text: str) -> list[Turn]:
    """Return the turns that `make_doc` stored, or else the lines. `text` is `doc.text`."""
    if TURNS_KEY not in doc.spans:
        return list(find_turns(text))
    # After retokenizing, a span's token indices are stale and reading it as a Span can fail.
    # Its character offsets, in the group's saved form, still hold.
    strings = doc.vocab.strings
    saved = map(_SAVED_SPAN.unpack, srsly.msgpack_loads(doc.spans[TURNS_KEY].to_bytes())["spans"])
    return [
        Turn(int(strings[number]), start, end, strings[speaker] or None)
        for number, _, speaker, _, _, start, end in saved
    ]


def transcript_of(doc: Doc) -> Transcript:
    text = text_of(doc)
    return transcribe(text, turns_of(doc, text), np.concatenate(token_edges(doc)))
