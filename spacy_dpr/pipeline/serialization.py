"""The saved form of a component: a `cfg` in JSON, and the Thinc model's bytes."""

import json
from pathlib import Path
from typing import Any

from spacy.util import load_config
from thinc.api import Model

from ..errors import InputError, MissingDependencyError

FORMAT = 1
PARTS = ("cfg", "model")
#: Stands for an untrained model that loading is to leave as it is.
UNTRAINED = b"untrained"
SHIPPED = ("fast", "accurate")
#: The shipped weights of `pronoun_referents`.
REFERENTS = "referents"
SHIPPED_FOLDER = Path(__file__).parents[1] / "weights"


def parse_cfg(
    data: bytes, place: str, keys: tuple[str, ...] = ("labels", "threshold")
) -> dict[str, Any]:
    try:
        cfg = json.loads(data)
        version, *_ = (cfg[key] for key in ("format", *keys))
        too_new = version > FORMAT
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{place}: the component's cfg is damaged ({error!r})") from error
    if too_new:
        raise InputError(
            f"{place}: saved in format {version}, and this release reads up to {FORMAT}: "
            "upgrade spacy-dpr"
        )
    return cfg


def read_parts(folder: Path, names: tuple[str, ...] = PARTS) -> dict[str, bytes]:
    try:
        return {name: (folder / name).read_bytes() for name in names}
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


def model_config(folder: Path) -> dict[str, Any] | None:
    """Return the model that the pipeline around a saved component configures for it."""
    path = folder.parent / "config.cfg"
    if not path.is_file():
        return None
    return load_config(path, interpolate=True)["components"].get(folder.name, {}).get("model")


def source_folder(source: str, component: str) -> Path:
    """Return the saved component of shipped weights, or of a pipeline's folder."""
    return SHIPPED_FOLDER / source if source in (*SHIPPED, REFERENTS) else Path(source) / component


def load_weights(model: Model, data: bytes, place: str, *, required: bool) -> bool:
    """Put saved weights in a model, and return whether there were any."""
    if not data and required:
        raise InputError(f"{place}: its `model` file is empty, though it was saved trained")
    if data in (b"", UNTRAINED):
        return False
    try:
        model.from_bytes(data)
    except MissingDependencyError:
        raise
    except Exception as error:
        raise InputError(
            f"{place}: the weights are damaged or do not fit the config ({type(error).__name__})"
        ) from error
    return True
