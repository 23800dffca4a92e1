"""The text files that QQ, WeChat, WhatsApp and LINE export."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..text.roles import NOTICE
from .pieces import Piece, utterance_piece

HEADER = "headers"

_DATE = r"\d{1,4}[-/.年] ?\d\d?[-/.月] ?\d{1,4}日?"
_HALF = r"(?:[上下中]午|[早晚]上|凌晨|清晨|傍晚|半夜|午[前後]|[AaPp](?:\.\s?)?[Mm]\.?)"
_TIME = rf"(?:{_HALF}\s?)?\d\d?:\d\d(?::\d\d)?+(?:\s?{_HALF}(?![A-Za-z]))?"
_STAMP = rf"(?:{_DATE},?\s{{0,2}}{_TIME}|{_TIME},\s{_DATE})"
# A notice may hold a colon too.
_NAME = (
    r"(?![^:：]{1,60}(?:更改|修改|變更|[创創]建|建立|添加|新增|移除)了)"
    r"(?P<name>[^\t：:“”「」]{1,60})(?:: ?|：)"
)
_DAY = re.compile(
    rf"{_DATE}\s?(?:[(（].{{1,4}}[)）]|(?:星期|[周週]).|[A-Za-z]+day)?|\w{{3}}, {_DATE}"
)
_TITLE = re.compile(r"\[LINE\]|消息记录（|訊息記錄（|消息記錄（")
_RULE = re.compile(r"={10,}|(?:消息|訊息)(?:分[组組]|[对對]象)[:：].*")
_NOTICE = re.compile(
    r"(?P<subject>.{0,40}?)"
    r"(?:撤回了一[条條則](?:成员)?(?:消息|訊息)|已收回[消信訊]息|已?加入了?(?:本群|群聊|群組))。?"
)
#: Words that show a sentence, where a notice has only a name.
_SENTENCE = re.compile("[我他她了又也都就才还還刚剛不没沒怎为為谁誰想要请請，]|已[经經]|[今昨]天")
#: LINE on a desktop writes these with no brackets.
_MEDIA = re.compile("[贴貼][图圖]|[图圖照影]片|视频")
_EDITED = re.compile(r"\u200e?<[^<>]{0,20}(?:编辑|編輯|edited)[^<>]{0,5}>$| \u200e[^\u200e]{1,80}$")
_TIME_RANGE = r"\[\d[\d:.,]*+s? *+--?> *+\d[\d:.,]*+s?\]"
#: The time before a line of a transcript or a log.
TIME_PREFIX = re.compile(rf" *+(?:{_TIME_RANGE}[ \t]*+|(?:{_STAMP}|\d\d:\d\d:\d\d) ++)")


class Layout(NamedTuple):
    """How a message starts."""

    start: re.Pattern[str]
    #: Whether the text starts on the line below. If not, a start with no name is a notice.
    below: bool = False
    #: The messages that it takes to show this layout, and their least share of all its starts.
    least: int = 1
    share: float = 1 / 3


_NAME_FIRST = r"(?P<name>[^\t，。？！]{1,60}?):?[ (（]{1,4}"
_LAYOUTS = (
    # WhatsApp, and logs like it
    Layout(re.compile(rf"\u200e?{_STAMP} [-–] (?:{_NAME})?"), share=0),
    Layout(re.compile(rf"\u200e?(?:\[{_STAMP}\] ?|{_STAMP} )(?:{_NAME})?")),
    # LINE on a phone
    Layout(re.compile(rf"(?:{_STAMP}|{_TIME})\t(?:(?P<name>[^\t]*+)\t)?")),
    # QQ, WeChat and meeting transcripts
    Layout(re.compile(rf"{_STAMP}(?:\s++(?P<name>.{{1,100}}))?$"), below=True),
    Layout(re.compile(rf"{_NAME_FIRST}{_STAMP}[)）]?$"), below=True),
    Layout(re.compile(rf"{_NAME_FIRST}(?:{_STAMP}|{_TIME})[)）]?[:：]?$"), below=True, least=2),
    Layout(re.compile(rf"{_NAME_FIRST}(?:{_STAMP}|{_TIME})[)）][:：] ?"), least=2),
)
_LINE_DESKTOP = Layout(
    re.compile(rf"{_TIME} (?:(?P<name>[A-Z][a-z]++(?: [A-Z][a-z]++){{1,2}}|\S++) )?")
)
#: The first message is among this many lines that are not blank.
_PREAMBLE = 10


def find_layout(sample: Sequence[str]) -> Layout | None:
    """Return the layout of a file that starts with these lines, if it is an export."""
    lines = [line.strip() for line in sample if line.strip()]
    dated = bool(lines and _DAY.fullmatch(lines[0]))
    best, most = None, 0
    for layout in (*_LAYOUTS, _LINE_DESKTOP) if dated else _LAYOUTS:
        if not any(map(layout.start.match, lines[:_PREAMBLE])):
            continue
        matches = list(map(layout.start.match, lines))
        named = [bool(match and match["name"]) for match in matches]
        if layout.below:
            named = [name and not below for name, below in zip(named, matches[1:], strict=False)]
        messages = sum(named)
        opens = matches[0] or dated or _TITLE.match(lines[0])
        enough = messages >= max(layout.least, layout.share * sum(map(bool, matches)))
        if messages > most and enough and (opens or (messages > 1 and 4 * messages >= len(lines))):
            best, most = layout, messages
    return best


def _said(text: str, start: int) -> tuple[int, int]:
    """Return a message's range, without the app's closing note or LINE's quotation marks."""
    edited = _EDITED.search(text, start + 1)
    end = edited.start() if edited else len(text)
    if text.count('"', start) % 2:
        return (start + 1, end) if text[start] == '"' else (start, end - text.endswith('"'))
    return start, end


def _is_notice(text: str, speaker: str | None, layout: Layout) -> bool:
    if layout is _LINE_DESKTOP and _MEDIA.fullmatch(text):
        return True
    if not (match := _NOTICE.fullmatch(text)):
        return False
    subject = match["subject"].strip()
    return subject in (speaker or "") or subject[0] in '"“' or not _SENTENCE.search(subject)


def read_export(lines: Iterable[str], layout: Layout) -> Iterator[Piece]:
    """Yield a piece for each line. Each line of a message is an utterance of its sender."""
    speaker: str | None = None
    reason: str | None = HEADER
    for line in lines:
        text = line.rstrip()
        match = layout.start.match(text)
        start = match.end() if match else 0
        if match:
            speaker = (match["name"] or "").strip("\u200e\u202a\u202c~\u202f :") or None
            # WhatsApp on an iPhone puts a direction mark before what it wrote itself.
            by_app = text.startswith("\u200e", start) or not (speaker or layout.below)
            reason = NOTICE if by_app else None
        if _RULE.fullmatch(text):
            reason = HEADER
            yield Piece(line, passed_over=HEADER, separates=text[0] != "=")
        elif not text[start:].strip():
            yield Piece(line)
        elif (
            reason
            or _is_notice(text[start:], speaker, layout)
            or (not match and _DAY.fullmatch(text))
        ):
            yield Piece(line, passed_over=reason or NOTICE)
        else:
            yield utterance_piece(line, *_said(text, start), speaker)
