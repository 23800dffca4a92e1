"""Gold referents on a Doc."""

from spacy.tokens import Doc, SpanGroup

from ..text.conversation import Conversation, Referent, speaker_prefix

REFERENTS_KEY = "pronoun_referents"
#: The referents of each labelled turn, by the offset where it starts. Theirs count from there.
GoldReferents = dict[int, tuple[Referent, ...]]


def set_gold_referents(doc: Doc, conversation: Conversation) -> None:
    """Store them as plain data in an empty span group, which a plain DocBin keeps."""
    turns, start = [], 0
    for utterance in conversation.utterances:
        start += len(speaker_prefix(utterance))
        if utterance.referents is not None:
            indent = len(utterance.text) - len(utterance.text.lstrip())
            fields = [[it.offset - indent, *it[1:4]] for it in utterance.referents]
            turns.append([start + indent, fields])
        start += len(utterance.text) + 1
    if turns:
        attrs = {"format": 1, "turns": turns}
        doc.spans[REFERENTS_KEY] = SpanGroup(doc, name=REFERENTS_KEY, attrs=attrs)


def read_gold_referents(doc: Doc) -> GoldReferents:
    turns = doc.spans[REFERENTS_KEY].attrs.get("turns", ()) if REFERENTS_KEY in doc.spans else ()
    return {start: tuple(Referent(*fields) for fields in listed) for start, listed in turns}
