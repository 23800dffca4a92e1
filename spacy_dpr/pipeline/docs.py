"""The turns of a Doc."""

import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import srsly
from spacy.attrs import IDX, LENGTH, ORTH, SPACY
from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup

from ..text.conversation import Turn, find_turns, trimmed_turn
from ..text.entries import Entry, read_messages
from ..text.transcript import Ints, Transcript, transcribe

TURNS_KEY = "dropped_pronouns_turns"
# id, kb_id, label, start, end, start_char, end_char
_SAVED_SPAN = struct.Struct(">QQQllll")
_WORDS: dict[int, str] = {}


def make_doc(nlp: Language, messages: Iterable[Any]) -> Doc:
    """Tokenize a list of messages, or a record that holds them, as one conversation.

    The Doc's text is the messages joined by newlines, with no names. System and tool messages are
    in the text, but are no turns. Pass it to `nlp` or `nlp.pipe` to annotate it.
    """
    return doc_of(nlp, read_messages(messages))


def doc_of(nlp: Language, entries: Iterable[Entry]) -> Doc:
    """Tokenize messages that are already read. Those that are passed over are no turns."""
    texts, turns, frozen, start = [], [], [], 0
    for number, (utterance, passed_over) in enumerate(entries):
        text = utterance.text
        if not passed_over and (turn := trimmed_turn(number, start, text, utterance.speaker)):
            turns.append(turn)
            frozen += [[start + first, start + last] for first, last in utterance.frozen]
        texts.append(text)
        start += len(text) + 1
    doc = nlp.make_doc("\n".join(texts))
    starts, _ = token_edges(doc)
    spans = []
    for turn in turns:
        first, last = starts.searchsorted([turn.start, turn.end]).tolist()
        spans.append(Span(doc, first, last, label=turn.speaker or "", span_id=str(turn.number)))
    attrs = {"text": _checksum(text_of(doc)), "turns": [list(turn) for turn in turns]}
    if frozen:
        attrs["frozen"] = frozen
    doc.spans[TURNS_KEY] = SpanGroup(doc, name=TURNS_KEY, attrs=attrs, spans=spans)
    return doc


def token_edges(doc: Doc) -> tuple[Ints, Ints]:
    """Return the offsets where the tokens start, and where they end."""
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).reshape(-1, 2).T
    return starts, starts + lengths


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def text_of(doc: Doc) -> str:
    """Return `doc.text`, many times faster, since it makes no Token objects."""
    keys, spaces = doc.to_array([ORTH, SPACY]).reshape(-1, 2).T
    hashes, known = keys.tolist(), _known_words()
    for key in set(hashes).difference(known):
        known[key] = doc.vocab.strings[key]
    words = list(map(known.__getitem__, hashes))
    for index in np.flatnonzero(spaces).tolist():
        words[index] += " "
    return "".join(words)


def _known_words() -> dict[int, str]:
    """Return the cache of words by hash. It serves every Vocab, faster than a StringStore."""
    global _WORDS
    if len(_WORDS) > 50_000:
        _WORDS = {}
    return _WORDS


def turns_of(doc: Doc, text: str) -> list[Turn]:
    """Return the turns that `make_doc` stored, or else the lines. `text` is `doc.text`."""
    if TURNS_KEY not in doc.spans:
        return list(find_turns(text))
    group = doc.spans[TURNS_KEY]
    if group.attrs.get("text") == _checksum(text):
        return [Turn(*fields) for fields in group.attrs["turns"]]
    # Joined Docs, and those of release 0.1, have the spans alone. After retokenizing, reading one
    # as a Span can fail, but its character offsets in the group's saved form still hold.
    strings = doc.vocab.strings
    saved = map(_SAVED_SPAN.unpack, srsly.msgpack_loads(group.to_bytes())["spans"])
    return [
        Turn(int(strings[number]), start, end, strings[speaker] or None)
        for number, _, speaker, _, _, start, end in saved
    ]


def transcript_of(doc: Doc) -> Transcript:
    text = text_of(doc)
    transcript = transcribe(text, turns_of(doc, text), np.concatenate(token_edges(doc)))
    attrs = doc.spans[TURNS_KEY].attrs if TURNS_KEY in doc.spans else {}
    if "frozen" in attrs and attrs["text"] == _checksum(text):
        return transcript.freeze(text, attrs["frozen"])
    return transcript
