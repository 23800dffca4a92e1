import shutil

import pytest

from spacy_dpr.architectures.hub import REVISIONS, pretrained_folder
from spacy_dpr.errors import MissingDependencyError

hub = pytest.importorskip("huggingface_hub")
NAME = "google-bert/bert-base-chinese"


@pytest.fixture
def requests(tmp_path, monkeypatch):
    """The downloads that were asked for, of a hub that cannot be reached, with an empty cache."""
    asked, real = [], hub.snapshot_download

    def download(name, *, local_files_only=False, **settings):
        if local_files_only:
            return real(name, local_files_only=True, cache_dir=tmp_path, **settings)
        asked.append(settings["revision"])
        raise ConnectionError("no route to the hub")

    monkeypatch.setattr(hub, "snapshot_download", download)
    return asked


@pytest.fixture
def snapshot(tmp_path, tiny_bert):
    folder = tmp_path / f"models--{NAME.replace('/', '--')}" / "snapshots" / REVISIONS[NAME]
    return shutil.copytree(tiny_bert, folder)


def test_a_cached_model_needs_no_request(requests, snapshot):
    with pretrained_folder(NAME) as folder:
        assert (folder, requests) == (str(snapshot), [])


def test_a_half_cached_model_is_asked_for_at_its_revision(requests, snapshot):
    (snapshot / "model.safetensors").unlink()
    with pytest.raises(MissingDependencyError, match=r"no route to the hub.*HF_ENDPOINT"):
        pretrained_folder(NAME).__enter__()
    assert requests == [REVISIONS[NAME]]


def test_a_damaged_model_gives_its_own_cause(requests, snapshot):
    from transformers import AutoModel

    (snapshot / "model.safetensors").write_bytes(b"cut")
    with (
        pytest.raises(MissingDependencyError, match=r"cannot load .* \(SafetensorError"),
        pretrained_folder(NAME) as folder,
    ):
        AutoModel.from_pretrained(folder)
