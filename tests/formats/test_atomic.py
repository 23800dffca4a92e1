import os
import stat
from pathlib import Path

import pytest

from spacy_dpr import InputError
from spacy_dpr.formats.atomic import atomic_path, write_bytes

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_an_open_descriptor_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("old ")
    with open(tmp_path / "log", "a") as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        write_bytes(tmp_path / "stdout", b"new")
    assert (tmp_path / "log").read_text() == "old new"


def test_a_private_file_with_a_long_name_stays_private(tmp_path):
    path = tmp_path / ("字" * 81 + ".srt")
    path.touch(0o640)
    with atomic_path(path) as temporary:
        temporary.write_text("new")
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)


def test_a_read_only_file_and_a_loop_are_refused(tmp_path):
    (tmp_path / "kept").touch(0o444)
    (tmp_path / "loop").symlink_to("loop")
    for name, cause in (("kept", "is read-only"), ("loop", "Too many levels")):
        with pytest.raises(InputError, match=f"{name}: {cause}"):
            write_bytes(tmp_path / name, b"new")
    assert (tmp_path / "kept").read_bytes() == b""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_names_the_path():
    with pytest.raises(InputError, match="/dev/full: No space left"):
        write_bytes(Path("/dev/full"), b"new")
