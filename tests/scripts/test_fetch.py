import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import ROOT, SHARED, needs_shared

from scripts.data.fetch import ATTEMPTS, Asset, fetch, read_manifest
from spacy_dpr import InputError

ASSET = Asset(
    "a/b.txt", "owner/repo", "c0ffee", "b.txt", hashlib.sha256(b"right").hexdigest(), False
)


@pytest.fixture
def server():
    """A loopback server that gives its `replies` in turn: a status, a body and a length."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            status, body, length = self.server.replies.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.paths = []
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def download(server, target, *replies):
    server.replies = list(replies)
    return list(fetch([ASSET], target, server=f"http://127.0.0.1:{server.server_port}", pause=0))


def test_retries_at_the_pinned_commit_and_then_keeps_the_file(server, tmp_path):
    assert download(server, tmp_path, (503, b"", 0), (200, b"ri", 5), (200, b"right", 5)) == [
        "fetched a/b.txt"
    ]
    assert download(server, tmp_path) == ["verified a/b.txt"]
    assert server.paths == ["/owner/repo/c0ffee/b.txt"] * 3


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        ((200, b"wrong", 5), "SHA-256", 1),
        ((404, b"", 0), "404", 1),
        ((200, b"ri", 5), "download failed", ATTEMPTS),
    ],
)
def test_a_bad_download_fails_loudly_and_leaves_nothing(server, tmp_path, reply, cause, requests):
    with pytest.raises(InputError, match=cause):
        download(server, tmp_path, *[reply] * 9)
    assert (len(server.paths), list(tmp_path.iterdir())) == (requests, [])


def test_a_mirror_is_verified_too(tmp_path):
    assert "skipped" in next(
        fetch([ASSET._replace(optional=True)], tmp_path / "out", mirror=tmp_path)
    )
    with pytest.raises(InputError, match="not in the local copy"):
        next(fetch([ASSET], tmp_path / "out", mirror=tmp_path))
    (tmp_path / "a").mkdir()
    (tmp_path / ASSET.file).write_bytes(b"wrong")
    with pytest.raises(InputError, match="SHA-256"):
        next(fetch([ASSET], tmp_path / "out", mirror=tmp_path))


@needs_shared
def test_the_manifest_matches_the_corpora(tmp_path):
    assets = read_manifest(ROOT / "assets/public.tsv")
    done = [message.split()[0] for message in fetch(assets, tmp_path, mirror=SHARED / "data")]
    assert done == ["skipped" if asset.optional else "fetched" for asset in assets]
