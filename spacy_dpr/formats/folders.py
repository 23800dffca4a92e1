"""Listing the files to read in a folder."""

import os
from collections.abc import Container, Iterator
from pathlib import Path

from .atomic import real_path
from .encodings import WORKBOOKS

UNREADABLE = "unreadable"


def list_files(
    folder: Path, suffixes: Container[str], output: Path
) -> Iterator[tuple[Path, str | None]]:
    """Yield each file in order with None, and each file or folder that is left out with why."""
    for path in sorted(folder.iterdir()):
        suffix = path.suffix.lower()
        if path.name.startswith(".") or path.name == "__MACOSX":
            yield path, "hidden"
        elif real_path(path) == real_path(output):
            yield path, "the output folder"
        elif os.path.isdir(path) and os.path.islink(path):
            yield path, "a link to a folder"
        elif os.path.isdir(path):
            try:
                yield from list_files(path, suffixes, output)
            except OSError:
                yield path, UNREADABLE
        elif suffix in WORKBOOKS:
            yield path, "a workbook; save it as CSV"
        elif suffix not in suffixes:
            yield path, "another type of file"
        else:
            yield path, None if os.path.isfile(path) and os.access(path, os.R_OK) else UNREADABLE
