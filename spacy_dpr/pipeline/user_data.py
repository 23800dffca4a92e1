"""Token extensions' values, read from `Doc.user_data` without a loop over every token."""

from collections.abc import Container
from typing import Any

from spacy.tokens import Doc


def user_data(doc: Doc) -> dict[Any, Any]:
    """Return the extensions' store. A token's key is ("._.", name, its offset, None)."""
    return doc.user_data


def stored_keys(doc: Doc, names: Container[str]) -> list[tuple[str, str, int, None]]:
    """Return the keys of these token extensions."""
    return [
        key
        for key in user_data(doc)
        if isinstance(key, tuple) and len(key) == 4 and key[0] == "._." and key[1] in names
    ]
