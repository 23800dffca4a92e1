"""Writing files whole or not at all."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError

_DESCRIPTORS = re.compile(r"/dev/fd|/proc/\d+(?:/task/\d+)?/fd")


def real_path(path: Path) -> Path:
    """Resolve symbolic links. Unlike `Path.resolve`, this leaves a loop for `open` to report."""
    return Path(os.path.realpath(path))


def _descriptor(path: Path) -> int | None:
    """Return the open descriptor that a path such as /dev/stdout names. The path has no loop."""
    while not (path.name.isdigit() and _DESCRIPTORS.fullmatch(str(real_path(path.parent)))):
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def check_output(path: Path) -> os.stat_result | None:
    """Refuse a path that cannot be written as a file. Return its status if it exists."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path}: is a folder, and a file name is needed")
    # A rename would replace it all the same.
    if _descriptor(path) is None and not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise InputError(f"{path}: is read-only")
    return status


@contextmanager
def _appending(descriptor: int) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield (temporary := Path(folder) / "output")
        with open(temporary, "rb") as source, open(descriptor, "wb", closefd=False) as target:
            shutil.copyfileobj(source, target)


@contextmanager
def _replacing(path: Path, status: os.stat_result | None) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".spacy-dpr-{secrets.token_hex(6)}.tmp")
    temporary.touch(mode=status.st_mode & 0o400 | 0o200 if status else 0o666, exist_ok=False)
    try:
        yield temporary
        if status:
            mode = stat.S_IMODE(status.st_mode)
            if temporary.stat().st_gid != status.st_gid:
                with suppress(PermissionError):
                    os.chown(temporary, -1, status.st_gid)
            # What one group may read is not opened to another.
            temporary.chmod(mode if temporary.stat().st_gid == status.st_gid else mode & ~0o070)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and is removed if not."""
    status, temporary = check_output(path), None
    try:
        if status and not stat.S_ISREG(status.st_mode):
            yield (temporary := path)  # a device or a pipe
            return
        descriptor = _descriptor(path)
        writing = (
            _replacing(real_path(path), status) if descriptor is None else _appending(descriptor)
        )
        with writing as temporary:
            yield temporary
    except OSError as error:
        elsewhere = temporary and error.filename and str(error.filename) != str(temporary)
        if elsewhere or error.errno is None or isinstance(error, BrokenPipeError):
            raise
        raise InputError(f"{path}: {os.strerror(error.errno)}") from error


def write_bytes(path: Path, data: bytes) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)
