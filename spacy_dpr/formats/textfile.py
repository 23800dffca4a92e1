"""Reading text in the encodings that people save it in."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError
from .encodings import check_encoding, detect_encoding

LONGEST_LINE = 1_000_000


@dataclass(frozen=True)
class TextFile:
    """A file that is known to decode. It can be read more than once."""

    path: Path
    #: What messages call it.
    name: str
    encoding: str

    def _open(self) -> io.TextIOWrapper:
        file = open(self.path, encoding=self.encoding, newline="")  # noqa: SIM115
        if file.read(1) != "\ufeff":
            file.seek(0)
        return file

    def read(self, limit: int = -1) -> str:
        with self._open() as file:
            return file.read(limit)

    def length(self) -> int:
        """Count the characters, without holding them."""
        with self._open() as file:
            return sum(map(len, iter(lambda: file.read(LONGEST_LINE), "")))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, from 1, and its text with its line end."""
        with self._open() as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 3), ""), 1):
                if len(line.rstrip("\r\n")) > LONGEST_LINE:
                    raise self.error(number, f"the line has more than {LONGEST_LINE:,} characters")
                yield number, line

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}:{line}: {cause}")


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, latin: bool = False
) -> Iterator[TextFile]:
    """Open a file, or `-` for standard input, detecting its encoding unless one is given.

    latin: Whether to expect a European language, not Chinese.
    """
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    with ExitStack() as stack:
        try:
            if piped or not path.is_file():
                # A pipe can be read only once, so it is copied.
                source = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
                path = Path(stack.enter_context(TemporaryDirectory())) / "input"
                with open(path, "wb") as target:
                    shutil.copyfileobj(source, target)
            if encoding is None:
                encoding = detect_encoding(path, name, latin=latin)
            else:
                check_encoding(path, name, encoding)
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error
        yield TextFile(path, name, encoding)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, with its line ends as they are."""
    with open_text(path, encoding) as file:
        return "".join(line for _, line in file.lines())
