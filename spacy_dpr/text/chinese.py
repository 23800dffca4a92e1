"""Character folding, and telling traditional text from simplified."""

import re
import unicodedata
from functools import cache

from opencc import OpenCC

#: The Chinese characters, for use within the brackets of a pattern.
HAN = "\u3400-\u9fff\U00020000-\U0003ffff"
_CHINESE = re.compile(f"[{HAN}]")
_HAN = [chr(code) for code in range(0x4E00, 0xA000)]
_EXTRA_FOLDS = {"妳": "你", "牠": "它", "著": "着", "“": '"', "”": '"', "「": '"', "」": '"'}


@cache
def _conversions(direction: str) -> dict[str, str]:
    converted = OpenCC(direction).convert("\n".join(_HAN)).split("\n")
    return {old: new for old, new in zip(_HAN, converted, strict=True) if old != new}


class _Folds(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character.isspace():
            folded = " "
        elif character in _EXTRA_FOLDS:
            folded = _EXTRA_FOLDS[character]
        elif not 0x20 < code < 0xFFFF or 0xD800 <= code < 0xE000:
            return "\ufffd"
        else:
            simplified = _conversions("t2s").get(character, character)
            folded = unicodedata.normalize("NFKC", simplified).lower()
            if len(folded) != 1 or ord(folded) > 0xFFFF or folded.isspace():
                folded = character
        self[code] = folded
        return folded


_FOLDS = _Folds()


def fold(text: str) -> str:
    """Return the text as models read it, with every character in its old place.

    It is simplified, lower-case and half-width. Whitespace becomes a space, and control
    characters and those past the Basic Multilingual Plane (emoji) become U+FFFD.
    """
    return text.translate(_FOLDS)


def has_chinese(text: str) -> bool:
    return _CHINESE.search(text) is not None


@cache
def _script_characters() -> tuple[frozenset[str], frozenset[str]]:
    to_simplified, to_traditional = _conversions("t2s"), _conversions("s2t")
    traditional = to_simplified.keys() - to_traditional.keys()
    # Characters such as 后, 里 and 台 are at home in both scripts; Big5 holds just those.
    simplified = (old for old in to_traditional if not old.encode("big5", errors="ignore"))
    return frozenset(traditional), frozenset(simplified)


def traditional_balance(text: str) -> int:
    """Count the characters that are traditional only, less those that are simplified only."""
    traditional, simplified = _script_characters()
    return sum((character in traditional) - (character in simplified) for character in text)


def next_script(script: int, text: str) -> int:
    """Return the script after a turn: its own `traditional_balance`, or else the one before."""
    return traditional_balance(text) or script
