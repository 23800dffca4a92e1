"""The shared task's four language pairs and their classes."""

import unicodedata
from dataclasses import dataclass

from ..errors import InputError

OTHER = "OTHER"
#: The name of the factory, of the gold span group and of the predictions' key.
NAME = "pronoun_translation"
#: Stands for the removed word where the translation has none.
NONE = "NONE"


def split_tag(token: str) -> tuple[str, str]:
    """Split `lemma|POS` at its last bar. An inflected word has no tag."""
    word, _, tag = token.rpartition("|")
    return (word, tag) if word and tag else (token, "")


def normalise(word: str) -> str:
    return unicodedata.normalize("NFC", word).replace("’", "'")


@dataclass(frozen=True)
class Pair:
    name: str
    #: The source pronouns whose translations are predicted.
    sources: tuple[str, ...]
    #: Each class but OTHER, with the words that count as it.
    forms: dict[str, tuple[str, ...]]

    @property
    def classes(self) -> tuple[str, ...]:
        return (*self.forms, OTHER)

    def class_of_word(self, token: str) -> str:
        word = normalise(split_tag(token)[0]).lower()
        return next((name for name, words in self.forms.items() if word in words), OTHER)

    def class_named(self, label: str) -> str:
        """Return the class that a label or its alias names."""
        name = self.class_of_word(label)
        if name == OTHER and label.upper() not in (OTHER, NONE):
            raise InputError(
                f"expected a class of {self.name} ({' '.join(self.classes)}), got {label!r}"
            )
        return name


def _pair(name: str, sources: str, classes: str) -> Pair:
    groups = (tuple(group.split("/")) for group in classes.split())
    return Pair(name, tuple(sources.split()), {group[0]: group for group in groups})


PAIRS = {
    pair.name: pair
    for pair in (
        _pair("en-fr", "it they", "ce/c' elle elles il ils cela/ça/ca/ç' on"),
        _pair("fr-en", "il ils elle elles", "he she it they this/that these/those there"),
        _pair("en-de", "it they", "er sie es man"),
        _pair("de-en", "er sie es", "he she it they you this/that these/those there"),
    )
}


def pair_named(name: str) -> Pair:
    if name not in PAIRS:
        raise InputError(f"expected a pair of {', '.join(PAIRS)}, got {name!r}")
    return PAIRS[name]
