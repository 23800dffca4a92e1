"""Text with spaces between all its words or characters, as corpora and recognizers write it.

Subtitles put a space between clauses instead, and the models read that as punctuation.
"""

import re
from collections.abc import Sequence

from .chinese import HAN

_RUN = re.compile(f"[{HAN}]+")
_SINGLE = re.compile(r"[ \u3000]\S(?!\S)|^\S[ \u3000]")
# A word that is never a clause by itself, or punctuation that is set apart. A stammer is neither.
_BOUND = re.compile(
    r"(?<!\S)([想去在很就也都要会會能把被给給和跟太还還又才再有个個没沒别別挺真最从從让讓到])(?!\S|\s\1)"
    r"|(?<=\s)[了的吗嗎呢吧么麼着著过過得地们們啦，。？！、](?!\S)"
)
_LONGEST_WORD = 7
# A wider gap keeps one space, and so do two Latin words.
_GAP = re.compile(r"(?<=[^\sA-Za-z0-9])[ \u3000]|(?<=\S)[ \u3000](?![A-Za-z0-9])")


def _word_lengths(text: str) -> list[int]:
    """Return the lengths of the runs of Chinese, or none if they are too long to be words."""
    lengths = list(map(len, _RUN.findall(text)))
    return lengths if lengths and max(lengths) <= _LONGEST_WORD else []


def is_spaced(text: str) -> bool:
    """Tell whether an utterance shows by itself that its spaces part words, not clauses."""
    if not _SINGLE.search(text) or not (lengths := _word_lengths(text)):
        return False
    words, mean = text.split(), sum(lengths) / len(lengths)
    if bound := len(_BOUND.findall(text)):
        return len(words) >= len(lengths) and mean <= (2 if bound == 1 else 3)
    kinds = len({word for word in words if _RUN.fullmatch(word)})
    return (kinds >= 3 and mean == 1) or (kinds >= 4 and mean <= 1.75)


def spaced_utterances(texts: Sequence[str]) -> list[bool]:
    """Say which utterances are spaced. Where most show it, those that could be are too."""
    shown = list(map(is_spaced, texts))
    if not any(shown):
        return shown
    unspaced = sum(
        not spaced and max(map(len, _RUN.findall(text)), default=0) > 4
        for text, spaced in zip(texts, shown, strict=True)
    )
    if sum(shown) <= 4 * unspaced or 3 * sum(shown) < sum(" " in text for text in texts):
        return shown
    return [spaced or bool(_word_lengths(text)) for text, spaced in zip(texts, shown, strict=True)]


def close_up(text: str) -> tuple[str, list[int]]:
    """Return a spaced text without its spaces, and the offset of each character and of its end."""
    gaps = {match.start() for match in _GAP.finditer(text)}
    return _GAP.sub("", text), [at for at in range(len(text) + 1) if at not in gaps]
