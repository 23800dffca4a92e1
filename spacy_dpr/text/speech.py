"""The parts of an utterance that are not speech, as far as its text alone shows."""

import re
from collections.abc import Iterator

from .chinese import HAN, has_chinese
from .code import code_ranges, path_ranges
from .conversation import Range
from .japanese import KANA, japanese_ranges

NO_CHINESE, JAPANESE, CODE, CAPTION, SONG = "no Chinese", "Japanese", "code", "captions", "songs"

NOTES = "♪♫♬♩🎵🎶"
BRACKETED = r"（[^（）]*+）|\([^()]*+\)|\[[^\[\]]*+\]|【[^【】]*+】|［[^［］]*+］|〔[^〔〕]*+〕"
_LINE = re.compile(r"[^\r\n]+")
_LINE_RULES = {
    CAPTION: re.compile(rf"(?:\s*+(?:{BRACKETED}))++|\s*+\*[^*\s]++\*\s*+$"),
    # In chat, one emoji is only a decoration.
    SONG: re.compile(r"\s*+(?:[♪♫♬♩]|[🎵🎶](?:\s|.*[🎵🎶]\s*+$)).*|.*\s[♪♫♬♩]\s*+$"),
}
# = =, =。= and =) are faces.
_FORMULA = re.compile(r"\{?=(?![\s。.,，_^ωw口皿3-]{0,3}=|[)>\]]|[(DP]\s)|[+@-][A-Z]{2,}\(")
_MENTION = re.compile(
    rf"(?<![A-Za-z0-9])@[^\s@，。？！]{{1,20}}+(?=\s)|(?<!\S):[{HAN}]{{1,8}}:(?!\S)"
)
#: Every rule needs one of these, and most speech has none.
_TRIGGER = re.compile(
    rf"[{KANA}`/\\=<{{(\[（【［〔{NOTES}*#$@\"']|:[{HAN}]++:|\.[A-Za-z7]|~~~|>>>|git -|FROM"
)


def non_speech(text: str) -> Iterator[tuple[str, Range]]:
    """Yield what each such part is, and where. The ranges may overlap."""
    if not _TRIGGER.search(text):
        return
    if _FORMULA.match(text):
        yield "formulas", (0, len(text))
        return
    yield from ((CODE, span) for span in code_ranges(text))
    yield from (("paths", span) for span in path_ranges(text))
    yield from (("mentions and emoji", match.span()) for match in _MENTION.finditer(text))
    for line in _LINE.finditer(text):
        at = line.start()
        yield from ((JAPANESE, (at + start, at + end)) for start, end in japanese_ranges(line[0]))
        for kind, pattern in _LINE_RULES.items():
            if match := pattern.match(line[0]):
                yield kind, (at, at + match.end())


def why_not_speech(text: str) -> str | None:
    """Return why an utterance can get no pronoun, or None if some of it is Chinese speech."""
    text = text.strip()
    parts = sorted(non_speech(text), key=lambda part: part[1])
    done = 0
    for _, (start, end) in parts:
        if has_chinese(text[done:start]):
            return None
        done = max(done, end)
    if has_chinese(text[done:]):
        return None
    kind = max(parts, key=lambda part: part[1][1] - part[1][0])[0] if parts else NO_CHINESE
    return kind if kind == JAPANESE or has_chinese(text) else NO_CHINESE
