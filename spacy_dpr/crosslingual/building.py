"""Making task data from aligned text: find each pronoun's translation, and hide it."""

from collections.abc import Iterable

from .pairs import NONE, OTHER, Pair, split_tag
from .sentences import REPLACE, Document, Sentence

#: How far from its expected place a pronoun that the aligner missed is looked for.
_SEARCH = 3


def _expected_place(sentence: Sentence, pronoun: int) -> int | None:
    """Return the target index that the nearest aligned neighbour points to."""
    others = [link for link in sentence.alignments if link[0] != pronoun]
    if not others:
        return None
    # On a tie the next word wins, as it is usually the pronoun's verb.
    left, right = min(others, key=lambda link: (abs(link[0] - pronoun), -link[0], link[1]))
    return right + (left < pronoun)


def _translation(
    sentence: Sentence, pronoun: int, pair: Pair, taken: Iterable[int]
) -> tuple[int, bool] | None:
    """Return a target index, and whether a word there translates the pronoun. None if unclear."""
    target = sentence.target
    free = set(range(len(target))).difference(taken)
    in_class = {index for index in free if pair.class_of_word(target[index]) != OTHER}
    linked = free & {right for left, right in sentence.alignments if left == pronoun}
    if linked & in_class:
        return min(linked & in_class), True
    # The shared task leaves out inversions such as pensent-ils, which are one token.
    endings = (split_tag(target[index])[0].rpartition("-")[2] for index in linked)
    if any(pair.class_of_word(ending) != OTHER for ending in endings):
        return None
    place = _expected_place(sentence, pronoun)
    if place is not None:
        unclaimed = in_class - {right for _, right in sentence.alignments}
        if near := [index for index in unclaimed if abs(index - place) <= _SEARCH]:
            return min(near, key=lambda index: (abs(index - place), index)), True
    if linked:
        return min(linked, key=lambda index: (len(target[index]), index)), True
    return None if place is None else (place, False)


def hide_pronouns(sentence: Sentence, pair: Pair) -> Sentence:
    """Put a placeholder for the translation of each of the pair's source pronouns.

    It replaces an aligned or nearby pronoun of the pair's classes. Failing that it replaces the
    shortest aligned word, or is inserted, and its class is OTHER.
    """
    replaced: dict[int, int] = {}
    # (place, order, target index or None, source pronoun or None), to sort into the new target.
    entries: list[tuple[int, int, int | None, int | None]] = []
    for pronoun, word in enumerate(sentence.source):
        if word.lower() in pair.sources and (
            translation := _translation(sentence, pronoun, pair, replaced)
        ):
            if translation[1]:
                replaced[translation[0]] = pronoun
            else:
                entries.append((translation[0], pronoun, None, pronoun))
    if not (replaced or entries):
        return sentence
    last = len(sentence.source)
    entries += [(index, last, index, replaced.get(index)) for index in range(len(sentence.target))]

    target, words, moved, links = [], [], {}, set()
    for position, (_, _, index, hidden) in enumerate(sorted(entries)):
        moved[index] = position
        word = NONE if index is None else sentence.target[index]
        target.append(word if hidden is None else f"{REPLACE}_{hidden}")
        if hidden is not None:
            words.append(word)
            links.add((hidden, position))
    links.update((left, moved[right]) for left, right in sentence.alignments)
    classes = tuple(map(pair.class_of_word, words))
    return Sentence(sentence.source, tuple(target), tuple(sorted(links)), classes, tuple(words))


def build_task(documents: Iterable[Document], pair: Pair) -> list[Document]:
    return [
        Document(
            tuple(hide_pronouns(sentence, pair) for sentence in document.sentences), document.id
        )
        for document in documents
    ]
