"""Loading pretrained models from the Hugging Face hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MissingDependencyError

#: The commits that the shipped adapters and the published figures were made with.
REVISIONS = {
    "google-bert/bert-base-chinese": "8f23c25b06e129b6c986331a13d8d025a92cf0ea",
    "FacebookAI/xlm-roberta-base": "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
}
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_TOKENIZERS = ("tokenizer.json", "vocab.*", "*.model")


def _holds(folder: str, patterns: tuple[str, ...]) -> bool:
    return any(any(Path(folder).glob(pattern)) for pattern in patterns)


def _folder_of(name: str) -> str:
    """Return a model's folder. Loading by name would ask the hub even for a cached model."""
    from huggingface_hub import snapshot_download

    if Path(name).is_dir():
        return name
    revision, small = REVISIONS.get(name), ["config.json", "*token*.json", "merges.txt"]
    with suppress(OSError):
        folder = snapshot_download(
            name, revision=revision, allow_patterns=["config.json"], local_files_only=True
        )
        if all(_holds(folder, kind) for kind in (("config.json",), _WEIGHTS, _TOKENIZERS)):
            return folder
    for weights in _WEIGHTS:
        wanted = [*small, *_TOKENIZERS, weights, f"{weights}.index.json"]
        folder = snapshot_download(name, revision=revision, allow_patterns=wanted)
        if _holds(folder, _WEIGHTS):
            break
    return folder


def _cause(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


@contextmanager
def pretrained_folder(name: str, alternative: str = "") -> Iterator[str]:
    """Yield the folder to load a model from, and report a failure with its cause.

    The block is spared the report that pretraining heads go unused.
    """
    from transformers.utils import logging

    try:
        folder = _folder_of(name)
    except Exception as error:
        pinned = f" --revision {REVISIONS[name]}" if name in REVISIONS else ""
        raise MissingDependencyError(
            f"cannot download the base model {name!r} ({_cause(error)}). Set HF_ENDPOINT to a "
            f"mirror of huggingface.co, or run `hf download {name}{pinned}` elsewhere and point "
            f"HF_HOME at a copy of that cache. {alternative}".strip()
        ) from error
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield folder
    except Exception as error:
        raise MissingDependencyError(
            f"cannot load the base model {name!r} from {folder} ({_cause(error)})"
        ) from error
    finally:
        logging.set_verbosity(verbosity)
