"""Free supervision: delete written pronouns, and keep them as marks."""

import re
from collections.abc import Container
from dataclasses import replace
from random import Random

from ..text.chinese import fold
from ..text.conversation import Conversation, Mark, Utterance
from ..text.labels import CONCRETE, OVERT_PATTERN, overt_label
from ..text.transcript import CLAUSE_ENDS

_PRONOUN = re.compile(OVERT_PATTERN)
# A subject opens its clause, or follows a conjunction or a verb that takes a clause.
_OPENING = re.compile(
    f"(?:^|[{CLAUSE_ENDS}]|但是?|可是|不过|所以|而且|如果|要是|虽然|因为|然后|既然|要不|其实|那么?"
    "|现在|今天|昨天|明天|以为|觉得|知道|希望|相信)$"
)
# Without the pronoun, these would not be Chinese, or would mean something else.
_INSEPARABLE = re.compile(
    f"$|[{CLAUSE_ENDS}]|[们俩呢啊呀吧吗嘛了家爸妈爹娘哥姐弟妹和与]|好|[这那两几三]个|的"
)


def _droppable(text: str, match: re.Match[str]) -> bool:
    if _INSEPARABLE.match(text, match.end()) or text[match.start() - 1 : match.start()] == "其":
        return False
    # The window is as long as the longest conjunction, and one more so that ^ means the start.
    window = text[max(match.start() - 3, 0) : match.start()]
    if match[0].endswith("的") and window.endswith(("着", "了", "把", "在")):
        return True
    return _OPENING.search(window) is not None


def _delete_in(
    utterance: Utterance, rate: float, random: Random, labels: Container[str]
) -> Utterance:
    text = fold(utterance.text)
    marked = {mark.offset for mark in utterance.marks}
    parts, marks, done, removed = [], [], 0, 0
    waiting = list(reversed(utterance.marks))
    for match in _PRONOUN.finditer(text):
        start, end = match.span()
        if (done and start == done) or marked & {start, end} or overt_label(match[0]) not in labels:
            continue
        if not _droppable(text, match) or random.random() >= rate:
            continue
        while waiting and waiting[-1].offset <= end:
            if (mark := waiting.pop()).offset < start:
                marks.append(mark._replace(offset=mark.offset - removed))
        marks.append(Mark(start - removed, overt_label(match[0])))
        parts.append(utterance.text[done:start])
        done, removed = end, removed + end - start
    marks += [mark._replace(offset=mark.offset - removed) for mark in reversed(waiting)]
    return replace(utterance, text="".join(parts) + utterance.text[done:], marks=tuple(marks))


def delete_pronouns(
    conversation: Conversation, rate: float, random: Random, labels: Container[str] = CONCRETE
) -> Conversation:
    """Delete a share of the subject and possessive pronouns. Other marks keep their places."""
    return conversation.with_utterances(
        _delete_in(utterance, rate, random, labels) for utterance in conversation.utterances
    )
