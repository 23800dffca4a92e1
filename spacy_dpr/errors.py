"""Errors that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the place."""


class MissingDependencyError(RuntimeError):
    """An optional package or a base model is not at hand. The message says how to get it."""


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Put a place, such as `file:line`, in front of the block's InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise MissingDependencyError(
            f'{module} is not installed. In a clone of spacy-dpr, run: pip install ".[{extra}]"'
        )
