"""Writing referents into a turn, so that it reads naturally."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from .conversation import Edit, Referent

_SENTENCE = re.compile(r"[^。！？!?\n]*[。！？!?\n]*")
_CLAUSE_END = re.compile(r"[，,。！？!?；;：:\s]")
_LATIN = re.compile("[A-Za-z0-9]{2}")


def _spaced(before: str, name: str, after: str) -> str:
    """Keep a Latin name apart from a Latin neighbour."""
    left, right = (" " * bool(_LATIN.match(pair)) for pair in (before + name[0], name[-1] + after))
    return left + name + right


def _name_edits(text: str, referents: Iterable[Referent]) -> list[Edit]:
    """Return an edit for each referent that its sentence does not name already."""
    sentences = list(_SENTENCE.finditer(text))
    starts, named, edits = [match.start() for match in sentences[:-1]], set(), []
    for offset, length, label, name, _ in referents:
        sentence = bisect_right(starts, offset) - 1
        if (sentence, name) in named or name in sentences[sentence][0]:
            continue
        named.add((sentence, name))
        before, after = text[max(offset - 1, 0) : offset], text[offset + length :][:1]
        form = name + "的" * (label.endswith("的") and after != "的")
        edits.append(Edit(offset, _spaced(before, form, after), length))
    return edits


def resolving_edits(
    text: str, referents: Sequence[Referent], insertions: Iterable[tuple[int, str]]
) -> list[Edit]:
    """Return the edits that write a turn's referents, and its other restored pronouns."""
    names = _name_edits(text, referents) if referents else []
    places = {edit.offset + inside for edit in names for inside in range(edit.length or 1)}
    ends = [match.start() for match in _CLAUSE_END.finditer(text)] if names else []
    filled = {bisect_right(ends, edit.offset - 1) for edit in names if not edit.length}
    # A third person in the same clause is the same gap, seen at another place.
    kept = (
        Edit(offset, form)
        for offset, form in insertions
        if offset not in places
        and not (form[0] in "他她它" and bisect_right(ends, offset - 1) in filled)
    )
    return sorted([*names, *kept])
