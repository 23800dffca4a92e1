"""Telling Japanese from Chinese, with which it shares most of its characters."""

import re
from collections.abc import Iterator
from functools import cache

from .chinese import HAN
from .conversation import Range

KANA = "ぁ-ゖァ-ヺｦ-ｯｱ-ﾝ"
# A kana that touches no other letter is part of a face, as in (ツ).
_KANA_WORD = re.compile(f"[{KANA}][{KANA}ーｰﾞﾟ]+|(?<=[{HAN}々])[{KANA}]|[{KANA}](?=[{HAN}])")
# Chinese borrows の and katakana names, and quotes titles. The other hiragana are grammar.
_GRAMMAR = re.compile("[ぁ-ねは-ゖ]")
_QUOTED = re.compile('[《「『“"][^《「『“"》」』”]*+[》」』”"]')
_CLAUSE = re.compile(r"[^\s，,。！？!?；;/|]+")
_PARTICLE = re.compile("[嗎呢吧們這妳麼]|(?<![終完修満未魅読])了(?![解承見])")
_HAN = re.compile(f"[{HAN}]")


@cache
def _encodes(character: str, encoding: str) -> bool:
    return bool(character.encode(encoding, errors="ignore"))


def has_kana(text: str) -> bool:
    return _KANA_WORD.search(text) is not None


def shows_chinese(text: str) -> bool:
    """Tell whether a text has a Chinese particle, or a character that Japanese lacks."""
    return bool(_PARTICLE.search(text)) or not all(
        _encodes(character, "shift_jis") for character in _HAN.findall(text)
    )


def shows_japanese(text: str) -> bool:
    """Tell whether a text has a character such as 気, which neither Chinese script has."""
    return any(
        _encodes(character, "shift_jis")
        and not (_encodes(character, "gb2312") or _encodes(character, "cp950"))
        for character in _HAN.findall(text)
    )


def japanese_ranges(line: str) -> Iterator[Range]:
    """Yield the Japanese in a line: all of it if it has kana, unless it is plainly Chinese too."""
    if not has_kana(line):
        return
    unquoted = _QUOTED.sub(lambda match: "_" * len(match[0]), line)
    if not shows_chinese(unquoted):
        yield 0, len(line)
        return
    yield from (match.span() for match in _QUOTED.finditer(line) if has_kana(match[0]))
    yield from (match.span() for match in _KANA_WORD.finditer(line))
    if any(_GRAMMAR.search(word) for word in _KANA_WORD.findall(unquoted)):
        for clause in _CLAUSE.finditer(unquoted):
            if _GRAMMAR.search(clause[0]) or not shows_chinese(clause[0]):
                yield clause.span()
