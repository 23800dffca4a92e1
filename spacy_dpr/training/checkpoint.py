"""Saved work, which counts only for the inputs that made it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from ..formats.atomic import write_bytes


def fingerprint(*inputs: str | bytes | Path) -> str:
    """Return a hash of texts, bytes, and the contents of files and folders."""
    digest = hashlib.sha256()
    for value in inputs:
        if isinstance(value, Path):
            for file in sorted(filter(Path.is_file, [value, *value.rglob("*")])):
                digest.update(file.read_bytes())
        else:
            digest.update(value.encode() if isinstance(value, str) else value)
    return digest.hexdigest()


@dataclass(frozen=True)
class Checkpoint:
    """A file that starts with the fingerprint of its inputs. With no data, it marks work done."""

    path: Path
    fingerprint: str

    @classmethod
    def at(cls, path: Path) -> "Checkpoint":
        """Return the checkpoint that a file holds, whatever its inputs were."""
        with path.open("rb") as file:
            return cls(path, file.readline(100).decode(errors="replace").rstrip())

    @property
    def is_current(self) -> bool:
        return self.path.is_file() and self.at(self.path) == self

    def load(self) -> bytes | None:
        """Return the saved data, or None if there is none for these inputs."""
        return self.path.read_bytes().partition(b"\n")[2] if self.is_current else None

    def save(self, data: bytes = b"") -> None:
        write_bytes(self.path, f"{self.fingerprint}\n".encode() + data)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
