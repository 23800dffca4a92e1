"""Fetching the public corpora at pinned commits, and verifying every byte."""

import csv
import hashlib
import time
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

from scripts.common.running import add_paths, script_parser
from spacy_dpr.cli.common import dispatch_step, note, optional_path
from spacy_dpr.errors import InputError
from spacy_dpr.formats.atomic import write_bytes
from spacy_dpr.formats.textfile import read_text

GITHUB = "https://raw.githubusercontent.com"
ATTEMPTS = 3
_TIMEOUT_SECONDS = 60


class Asset(NamedTuple):
    file: str
    github_repo: str
    commit: str
    path_in_repo: str
    sha256: str
    optional: bool


def read_manifest(path: Path) -> list[Asset]:
    assets = []
    for number, row in enumerate(csv.reader(read_text(path).splitlines(), delimiter="\t"), 1):
        if number == 1 or not any(row):
            continue
        if len(row) != len(Asset._fields):
            raise InputError(
                f"{path}:{number}: expected {len(Asset._fields)} columns, got {len(row)}"
            )
        file, repo, commit, path_in_repo, sha256, optional = row
        assets.append(Asset(file, repo, commit, path_in_repo, sha256, optional == "yes"))
    return assets


def _verified(asset: Asset, data: bytes, origin: object) -> bytes:
    if (digest := hashlib.sha256(data).hexdigest()) != asset.sha256:
        raise InputError(f"{origin}: expected SHA-256 {asset.sha256}, got {digest}")
    return data


def _download(asset: Asset, server: str, pause: float) -> bytes:
    url = f"{server}/{asset.github_repo}/{asset.commit}/{quote(asset.path_in_repo)}"
    for attempt in range(ATTEMPTS):
        time.sleep(pause * attempt)
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                return _verified(asset, response.read(), url)
        except (OSError, HTTPException) as error:
            failure = error
            if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                break
    raise InputError(
        f"{url}: download failed ({failure}). "
        "With no network, name a local copy: --vars.mirror FOLDER"
    )


def fetch(
    assets: list[Asset],
    target: Path,
    *,
    mirror: Path | None = None,
    server: str = GITHUB,
    pause: float = 2.0,
) -> Iterator[str]:
    """Put each asset under `target`, from `mirror` if given, and yield what was done.

    Files that are already right are kept. Only an optional file may be absent from a mirror.
    """
    for asset in assets:
        destination = target / asset.file
        if (
            destination.is_file()
            and hashlib.sha256(destination.read_bytes()).hexdigest() == asset.sha256
        ):
            yield f"verified {asset.file}"
            continue
        if mirror is None:
            data = _download(asset, server, pause)
        elif (copy := mirror / asset.file).is_file():
            data = _verified(asset, copy.read_bytes(), copy)
        elif asset.optional:
            yield f"skipped {asset.file}: optional, and not in {mirror}"
            continue
        else:
            raise InputError(f"{copy}: not in the local copy of the corpora")
        write_bytes(destination, data)
        yield f"fetched {asset.file}"


def fetch_public(manifest: Path, output: Path, mirror: Path | None) -> None:
    """Fetch and verify the public corpora."""
    for message in fetch(read_manifest(manifest), output, mirror=mirror):
        note(message)


def main(argv: Sequence[str] | None = None) -> int:
    parser = script_parser(fetch_public)
    add_paths(parser, "manifest", "output")
    parser.add_argument("--mirror", type=optional_path)
    return dispatch_step(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
