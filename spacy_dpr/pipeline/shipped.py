"""A component that falls back on weights in the package."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from spacy.util import registry
from spacy.vocab import Vocab
from thinc.api import Model, get_torch_default_device, noop

from ..errors import InputError
from . import serialization
from .base import TorchPipe, limit_threads_after_fork
from .serialization import load_weights


class ShippedPipe(TorchPipe):
    """Loads shipped weights at first need, unless its config gives a model.

    | `_owns_architecture` | `_has_weights` | State |
    |---|---|---|
    | True | False | The config gave no `model`. The shipped weights load at first need. |
    | True | True | `cfg["model"]` describes the model, which is saved with its weights. |
    | False | False | The config's `model` is untrained. Predicting is an error. |
    | False | True | The config's `model` is trained or loaded. |
    """

    #: The command of project.yml that trains it.
    _workflow = "train"

    def __init__(self, vocab: Vocab, model: Model | None, name: str, weights: str) -> None:
        self.vocab = vocab
        self.model = noop() if model is None else model
        self.name = name
        self._device = get_torch_default_device()
        #: The shipped weights to fall back on, or None if the config gave a model.
        self._shipped = weights if model is None else None

    @property
    def _owns_architecture(self) -> bool:
        return self._shipped is not None

    @property
    def _awaits_shipped_weights(self) -> bool:
        return self._owns_architecture and not self._has_weights

    @contextmanager
    def using(self, **settings: Any) -> Iterator[None]:
        """Change settings such as `threshold` within a block. It is not for use across threads."""
        before = {name: getattr(self, name) for name in settings}
        self.__dict__.update(settings)
        try:
            yield
        finally:
            self.__dict__.update(before)

    def _renew_model(self) -> None:
        """Replace a shipped model with an untrained one of its kind."""
        if self._owns_architecture:
            self.cfg.setdefault("model", self._shipped_cfg()["model"])
            self.model = _build(self.cfg["model"])

    def _shipped_cfg(self) -> dict[str, Any]:
        folder = serialization.SHIPPED_FOLDER / str(self._shipped)
        return serialization.parse_cfg(
            serialization.read_parts(folder, ("cfg",))["cfg"], str(folder)
        )

    def ensure_ready(self) -> None:
        """Load the shipped weights if they are due, or say that there are none."""
        limit_threads_after_fork()
        if self._has_weights:
            return
        if not self._owns_architecture:
            raise InputError(
                f"the {self.name} component has its own model but no weights: train it with "
                f"`spacy project run {self._workflow}`, or leave `model` out for shipped weights"
            )
        self._load_once(serialization.SHIPPED_FOLDER / str(self._shipped))

    def _load(self, parts: dict[str, bytes], place: str, folder: Path | None = None) -> None:
        cfg = serialization.parse_cfg(parts["cfg"], place)
        model = self.model
        if not self._owns_architecture:
            cfg.pop("model", None)
        elif config := cfg.get("model") or (folder and serialization.model_config(folder)):
            model, cfg["model"] = _build(config), config
        else:
            raise InputError(
                f"{place}: saved with a `model` of its own, which the config must name"
            )
        # Release 0.1 did not say whether it saved weights.
        trained = cfg.pop("trained", self._owns_architecture or cfg["threshold"] is not None)
        self._adopt(model, cfg, load_weights(model, parts["model"], place, required=trained))

    def parts(self) -> dict[str, bytes]:
        if self._awaits_shipped_weights:
            self.ensure_ready()
        return super().parts()


def _build(config: dict[str, Any]) -> Model:
    return registry.resolve({"model": config})["model"]
