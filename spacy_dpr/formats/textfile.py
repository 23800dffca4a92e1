"""Reading text in the encodings that people save it in."""

import codecs
import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from charset_normalizer import from_bytes

from ..errors import InputError
from ..text.chinese import fold

LONGEST_LINE = 1_000_000
_BLOCK = 1 << 16
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UTF8_LETTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
_LEGACY = ("gb18030", "cp950", "big5hkscs")
# About half of any conversation is made of these, and almost none of a wrong decoding.
_COMMON = frozenset(
    "的了是我你他她它们不在有这那个一就也都要会来去到说好吗吧呢啊么什没还很想看知道能可以为和给对"
    "上下里天人大小多少点时事过着得把吃走做等再快回家今明谢见请怎样现已经出开子儿哪谁别真太起,。?!"
)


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

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number, from 1, and its text with its line end."""
        with self._open() as file:
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE + 3), ""), 1):
                if len(line.rstrip("\r\n")) > LONGEST_LINE:
                    raise self.error(number, f"the line has more than {LONGEST_LINE:,} characters")
                yield number, line

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}:{line}: {cause}")


def _first_bad_line(path: Path, encoding: str) -> int | None:
    """Return the line where decoding fails or gives a NUL, or None if the file is decodable."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with open(path, "rb") as file:
        while True:
            block = file.read(_BLOCK)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError as error:
                return line + block.count(b"\n", 0, getattr(error, "start", 0))
            if "\0" in text:
                return line + text.count("\n", 0, text.index("\0"))
            if not block:
                return None
            line += text.count("\n")


def _sample(path: Path) -> bytes:
    """Return the first lines that are not ASCII. A subtitle file may open with many that are."""
    sample = b""
    with open(path, "rb") as file:
        while len(sample) < _BLOCK and (line := file.readline(_BLOCK)):
            sample += b"" if line.isascii() else line
    return sample


def _common_share(sample: bytes, encoding: str) -> tuple[float, int]:
    """Return the share and the count of common characters among those that are not ASCII."""
    wide = "".join(
        character for character in sample.decode(encoding, "ignore") if not character.isascii()
    )
    count = sum(character in _COMMON for character in fold(wide))
    return count / max(len(wide), 1), count


def _detect_latin(path: Path, name: str, head: bytes, utf8_fault: int) -> str:
    if b"\0" in head:
        even, odd = head[::2].count(0), head[1::2].count(0)
        encoding = "utf-16-be" if even > odd else "utf-16-le"
        if max(even, odd) < len(head) / 4 or _first_bad_line(path, encoding) is not None:
            raise InputError(f"{name}: a binary file, not text")
        return encoding
    # Damaged UTF-8 would decode too, with its accents garbled.
    if _UTF8_LETTER.search(_sample(path)) or _first_bad_line(path, "cp1252") is not None:
        raise InputError(f"{name}:{utf8_fault}: not UTF-8, UTF-16 or Windows-1252 text")
    return "cp1252"


def _detect(path: Path, name: str, latin: bool) -> str:
    with open(path, "rb") as file:
        head = file.read(_BLOCK)
    for mark, encoding in _BOMS.items():
        if head.startswith(mark):
            return _checked(path, name, encoding)
    if (utf8_fault := _first_bad_line(path, "utf-8")) is None:
        return "utf-8"
    if latin:
        return _detect_latin(path, name, head, utf8_fault)

    has_nul = b"\0" in head
    sample = head if has_nul else _sample(path)
    candidates = ("utf-16-le", "utf-16-be") if has_nul else _LEGACY
    decodable = [encoding for encoding in candidates if _first_bad_line(path, encoding) is None]
    if "cp950" in decodable and "big5hkscs" in decodable:
        decodable.remove("big5hkscs")
    # Big5 and GB18030 often decode each other's bytes, so the result must also read as Chinese.
    ranked = sorted(
        ((*_common_share(sample, encoding), encoding) for encoding in decodable), reverse=True
    )
    if ranked:
        share, count, best = ranked[0]
        rival = ranked[1][1] if len(ranked) > 1 else 0
        if share >= 0.15 and count >= max(2, 2 * rival + 1):
            return best
        guess = from_bytes(sample).best()
        if count > rival and guess and best in guess.could_be_from_charset:
            return best
    if has_nul:
        raise InputError(f"{name}: a binary file, not text")
    if not decodable:
        raise InputError(f"{name}:{utf8_fault}: not UTF-8, UTF-16, GB18030 or Big5 text")
    names = " or ".join(
        "Big5" if encoding != "gb18030" else "GB18030" for encoding in sorted(decodable)
    )
    raise InputError(
        f"{name}:{utf8_fault}: not UTF-8, and too little reads as Chinese to be sure that it is "
        f"{names}; name the encoding with --encoding"
    )


def _checked(path: Path, name: str, encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    if (line := _first_bad_line(path, encoding)) is not None:
        raise InputError(f"{name}:{line}: not {encoding} text")
    return encoding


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
            encoding = (
                _detect(path, name, latin) if encoding is None else _checked(path, name, encoding)
            )
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}") from error
        yield TextFile(path, name, encoding)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, with its line ends as they are."""
    with open_text(path, encoding) as file:
        return "".join(line for _, line in file.lines())
