"""Running one typed function as a script."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path


def script_parser(function: Callable[..., None]) -> ArgumentParser:
    """Return a parser whose arguments `dispatch_step` passes to the function by name."""
    parser = ArgumentParser(function.__name__, description=function.__doc__, allow_abbrev=False)
    parser.set_defaults(function=function)
    return parser


def add_paths(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, type=Path)


def optional_number(text: str) -> int | None:
    """Parse a number that project.yml may leave empty."""
    return int(text) if text else None


def add_max_steps(parser: ArgumentParser) -> None:
    """Add `--max-steps`, which project.yml leaves empty to keep the config's own number."""
    parser.add_argument("--max-steps", type=optional_number)
