"""From a research corpus's tokens and marks to an utterance."""

import logging
import re
from collections.abc import Iterable

from ...text.conversation import Mark, Utterance

#: A treebank's empty category, such as *pro* or *T*-1.
TRACE = re.compile(r"\*[^*\s]+\*(?:-\d+)?|\*-\d+")


def make_utterance(
    text: str, marks: Iterable[tuple[int, str]], place: object, speaker: str | None = None
) -> Utterance:
    """Return an utterance with one mark a slot. Any other is left out, with a warning."""
    indent, text = len(text) - len(text.lstrip()), text.strip()
    kept: dict[int, str] = {}
    for offset, label in marks:
        at = min(max(offset - indent, 0), len(text))
        if at in kept or not text[max(at - 1, 0) : at + 1].strip():
            cause = "another mark has its place" if at in kept else "it touches no word"
            logging.getLogger(__name__).warning("%s: left out <%s>, as %s", place, label, cause)
        else:
            kept[at] = label
    return Utterance(text, speaker, tuple(Mark(*pair) for pair in kept.items()))


def from_tokens(
    tokens: Iterable[tuple[str | None, str]], place: object, speaker: str | None = None
) -> Utterance:
    """Join (label dropped before, word) pairs. An empty word takes no characters."""
    text, marks, waiting = "", [], []
    for label, word in tokens:
        waiting += [label] if label else []
        if word:
            if re.fullmatch("[0-9A-Za-z]{2}", text[-1:] + word[0]):
                text += " "
            marks += [(len(text), dropped) for dropped in waiting]
            text, waiting = text + word, []
    return make_utterance(
        text, marks + [(len(text), dropped) for dropped in waiting], place, speaker
    )
