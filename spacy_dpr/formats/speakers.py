"""Speakers' labels, as in `小明：到了吗`."""

import re
from collections import Counter
from collections.abc import Container, Sequence

# A name, after any bracketed time, and a colon that is not part of a time, a URL or a path.
_NAMED = re.compile(
    r"\s*+(?:[\[(（【][\d\s:：/.-]{4,24}[\])）】]\s*+)?"
    r"(?P<name>[^\s，。！？；、,!?;：:“”\"「」<>{}][^\t，。！？；、,!?;：:“”\"「」<>{}]{0,19})"
    r"(?:：|:(?!//|\\))(?!(?<=\d[:：])\d)\s*+"
)
_PRONOUN_SAYS = re.compile("[我你他她它][们們]?.{0,2}[说說道问問喊答想叫笑]$")
_PRONOUN = re.compile(f"[我你他她它][们們]?[^们們的妈媽爸哥姐弟妹].|{_PRONOUN_SAYS.pattern}")
_VERB = re.compile(".[说說道问問喊答叫]$|(?:[心暗在]想|[冷苦微大]笑|了[想笑]|的是|[记記]住|注意)$")
_QUOTES = tuple('“"「『‘')
#: With no other lines to go by, a longer label is taken for a clause.
_LONGEST_LONE_NAME = 4


def _is_name(match: re.Match[str], known: Container[str]) -> bool:
    name = match["name"]
    narrates = match.string.startswith(_QUOTES, match.end()) or _VERB.search(name)
    return name in known or not (narrates or _PRONOUN.match(name))


def chat_names(lines: Sequence[str]) -> set[str] | None:
    """Return the speakers' names if most lines have one, as a story's do not."""
    matches = [match for line in lines if (match := _NAMED.match(line))]
    times = Counter(match["name"] for match in matches)
    unquoted = {m["name"] for m in matches if not m.string.startswith(_QUOTES, m.end())}
    possible = {name for name in unquoted if not _PRONOUN_SAYS.match(name)}
    recurring = {name for name in possible if times[name] > 1}
    names = [match["name"] for match in matches if _is_name(match, recurring)]
    # People who take turns may write several lines each.
    share = 4 if len(recurring) > 1 else 2
    alone = sum(match.end() == len(match.string) for match in matches)
    if share * (len(names) + alone) <= sum(bool(line.strip()) for line in lines):
        return None
    return possible.union(names) if len(recurring) > 1 else set(names)


def speaker_label(
    line: str, start: int = 0, known: Container[str] | None = None
) -> tuple[str | None, int]:
    """Return the name that labels a line from `start` on, or None, and where the text starts.

    known: The names in the lines around it, if it is in a chat.
    """
    match = _NAMED.match(line, start)
    if not match or not _is_name(match, known or ()):
        return None, start
    name = match["name"].strip()
    if known is None and len(name) > _LONGEST_LONE_NAME and not name.isascii():
        return None, start
    return name, match.end()
