"""Errors that a user can act on."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message names the cause and, where there is one, the place."""


class MissingDependencyError(RuntimeError):
    """An optional package or a base model is not at hand. The message says how to get it."""


def require_extra(extra: str, module: str) -> None:
    if find_spec(module) is None:
        raise MissingDependencyError(
            f'{module} is not installed. In a clone of spacy-dpr, run: pip install ".[{extra}]"'
        )
