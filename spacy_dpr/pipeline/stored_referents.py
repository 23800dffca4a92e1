"""Predicted referents on a Doc, as plain data that moves with its tokens."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from spacy.tokens import Doc, Span

from ..text.conversation import Referent
from .docs import token_edges
from .user_data import stored_keys, user_data

_KEY = "_pronoun_referents"
#: A referent, with offsets into the Doc's text, and where its name starts.
Placed = tuple[Referent, int]


@dataclass(frozen=True)
class PronounReferent:
    """A third-person pronoun, dropped or written, and the earlier text that it stands for."""

    #: Where it stands, or would stand, in `doc.text`.
    offset: int
    #: The length of a written pronoun, without its 的. It is 0 for a dropped one.
    length: int
    label: str
    referent: Span
    score: float
    #: The index of its line or message, from 0.
    utterance: int

    def to_dict(self) -> dict[str, Any]:
        """Return the record as plain JSON data, with the referent as its text."""
        return self.__dict__ | {"referent": self.referent.text}


def store_referents(doc: Doc, referents: Iterable[Placed]) -> None:
    data = user_data(doc)
    for key in stored_keys(doc, {_KEY}):
        del data[key]
    starts, _ = token_edges(doc)
    for (offset, length, label, name, score), start in referents:
        token = int(starts[starts.searchsorted(offset, side="right") - 1])
        record = offset - token, length, label, name, score, start - token
        data["._.", _KEY, token, None] = (*data.get(("._.", _KEY, token, None), ()), record)


def stored_referents(doc: Doc, text: str) -> list[Placed]:
    """Return them in order. Those of another part of a Doc that this was cut from are left out."""
    return sorted(
        (Referent(token + offset, length, label, name, score), token + start)
        for key in stored_keys(doc, {_KEY})
        if 0 <= (token := key[2]) < len(text)
        for offset, length, label, name, score, start in user_data(doc)[key]
        if token + start >= 0
    )
