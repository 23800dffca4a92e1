"""Free supervision: project pronouns from the English side of parallel text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import InputError
from ..text.chinese import fold, has_chinese
from ..text.conversation import Conversation, Mark
from ..text.labels import OVERT_PATTERN
from ..text.transcript import CLAUSE_ENDS
from .alignment import Links, align_both_ways

_SUBJECTS = {
    "i": "我",
    "you": "你",
    "he": "他",
    "she": "她",
    "it": "它",
    "we": "我们",
    "they": "他们",
}
_OBJECTS = {
    "me": "我",
    "you": "你",
    "him": "他",
    "her": "她",
    "it": "它",
    "us": "我们",
    "them": "他们",
}
_POSSESSIVES = {
    "my": "我的",
    "your": "你的",
    "his": "他的",
    "her": "她的",
    "its": "它的",
    "our": "我们的",
    "their": "他们的",
}
# A word that stands for the pronoun in the Chinese, besides the pronoun itself.
_COUNTERPARTS = {"你": "您", "我": "咱", "它": "这那", "他": "她它", "她": "他"}
_FILLER = re.compile(r"you know [,.]|i mean ,")
_CLAUSE_OPENERS = {"and", "but", "so", "if", "because", "well", "then", "now", "when"}
_AUXILIARIES = {"do", "did", "does", "are", "is", "can", "will", "would", "could", "have", "should"}
_CONJUNCTION = re.compile("但是?|可是|不过|所以|而且|如果|要是|虽然|因为|然后|既然|那么")
_CHINESE_TOKEN = re.compile(rf"{OVERT_PATTERN}|[0-9a-z]+|\S")
_ENGLISH_TOKEN = re.compile(r"'?\w+|\S")


def _english_tokens(text: str) -> list[str]:
    return _ENGLISH_TOKEN.findall(text.lower().replace("’", "'"))


def align(pairs: Sequence[tuple[str, str]]) -> list[Links]:
    """Word-align (Chinese, English) pairs as (English, Chinese) links that both directions find."""
    chinese = [" ".join(_CHINESE_TOKEN.findall(fold(text))) for text, _ in pairs]
    english = [" ".join(_english_tokens(text)) for _, text in pairs]
    return [one & other for one, other in align_both_ways(english, chinese)]


def _linked(links: Links, indices: Iterable[int]) -> list[int]:
    """Return the Chinese tokens of the first of these English tokens that has any."""
    for index in indices:
        if found := sorted(right for left, right in links if left == index):
            return found
    return []


def project(chinese: str, english: str, links: Links) -> tuple[Mark, ...]:
    """Mark the English pronouns that have no Chinese word, where their neighbours place them.

    A subject goes to the start of its verb's clause, a possessive before its noun, and an
    object after its verb if that ends the clause. Anything less clear stays unmarked.
    """
    text, words = fold(chinese), _english_tokens(english)
    tokens = list(_CHINESE_TOKEN.finditer(text))
    marks: dict[int, str] = {}
    for index, word in enumerate(words):
        before, after = words[index - 1] if index else ".", words[index + 1 : index + 4]
        followed = bool(after) and after[0].lstrip("'").isalnum()
        opens = not before.isalnum() or before in _CLAUSE_OPENERS | _AUXILIARIES
        if not followed:
            label = _OBJECTS.get(word)
        else:
            label = _POSSESSIVES.get(word) or (_SUBJECTS.get(word) if opens else None)
        if label is None or _linked(links, [index]) or _FILLER.match(" ".join([word, *after])):
            continue
        if any(written in text for written in label[0] + _COUNTERPARTS[label[0]]):
            continue
        anchors = _linked(links, range(index + 1, index + 4) if followed else [index - 1])
        if not anchors or not has_chinese(tokens[anchors[0]][0]):
            continue
        start, end = tokens[anchors[0]].start(), tokens[anchors[-1]].end()
        if not followed:
            if end == len(text) or text[end] in CLAUSE_ENDS:
                marks.setdefault(end, label)
        elif label.endswith("的"):
            if start == 0 or text[start - 1] in f"{CLAUSE_ENDS}把在了着是和跟给对":
                marks.setdefault(start, label)
        else:
            opening = max(text.rfind(stop, 0, start) for stop in CLAUSE_ENDS) + 1
            if conjunction := _CONJUNCTION.match(text, opening, start):
                opening = conjunction.end()
            if start - opening <= 2 and not re.search(OVERT_PATTERN, text[opening : end + 1]):
                marks.setdefault(opening, label)
    return tuple(Mark(offset, label) for offset, label in sorted(marks.items()))


def project_conversations(
    conversations: Sequence[Conversation], translations: Sequence[str]
) -> list[Conversation]:
    """Return partial gold. `translations` has the English of every utterance, in order."""
    texts = (line.text for conversation in conversations for line in conversation.utterances)
    pairs = list(zip(texts, translations, strict=True))
    if not pairs:
        raise InputError("no parallel text to align")
    marks = (project(*pair, links) for pair, links in zip(pairs, align(pairs), strict=True))
    return [
        Conversation(
            tuple(replace(line, marks=next(marks)) for line in conversation.utterances), "partial"
        )
        for conversation in conversations
    ]
