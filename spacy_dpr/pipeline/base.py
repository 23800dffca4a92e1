"""What the trainable components share: saving, the training step, and running after a fork."""

import json
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import srsly
import torch
from spacy.pipeline import TrainablePipe
from spacy.training import Example, validate_examples
from thinc.api import Model, Optimizer, set_dropout_rate

from ..architectures.torch_layer import move_to
from ..errors import InputError
from ..nn.locking import FirstUse
from . import serialization


class _Process:
    forked = False


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_Process, "forked", True))


def limit_threads_after_fork() -> None:
    """Use one thread in a forked child. OpenMP's threads are gone, and waiting would hang."""
    if _Process.forked:
        torch.set_num_threads(1)


class TorchPipe(TrainablePipe):
    """A component that is saved as its `cfg` and its model's bytes.

    It keeps nothing in the Vocab, so it neither saves nor overwrites one.
    """

    model: Model
    #: `_has_weights`, under the name that pickles hold.
    _ready = False
    #: The device that was current when the component was made.
    _device = torch.device("cpu")

    @property
    def _has_weights(self) -> bool:
        return self._ready

    def ensure_ready(self) -> None:
        """Load the weights if they are due, or say that there are none."""
        raise NotImplementedError

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        """Learn from the labelled examples. Unlabelled ones teach nothing."""
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        self.ensure_ready()
        set_dropout_rate(self.model, drop)
        learned = list(self._backpropagate(examples))
        losses[self.name] = sum(learned, losses[self.name])
        if sgd and learned:
            self.finish_update(sgd)
        return losses

    def rehearse(self, examples: Iterable[Example], **settings: Any) -> dict[str, float]:
        """Warn that there is no rehearsal, and learn nothing."""
        warnings.warn(
            f"{self.name} does not support rehearse and was not updated: to keep its general "
            "skill, mix general examples into `update`, as `spacy project run train` does",
            stacklevel=2,
        )
        return settings.get("losses") or {}

    def _backpropagate(self, examples: list[Example]) -> Iterable[float]:
        """Add up the examples' gradients, and yield the loss of each forward pass."""
        raise NotImplementedError

    def _load(self, parts: dict[str, bytes], place: str, folder: Path | None = None) -> None:
        raise NotImplementedError

    def _load_folder(self, folder: Path) -> None:
        self._load(serialization.read_parts(folder), str(folder), folder)

    def _load_once(self, folder: Path) -> None:
        """Load weights at first use, however many threads ask."""
        with FirstUse.lock:
            if not self._has_weights:
                self._load_folder(folder)

    def _adopt(self, model: Model, cfg: dict[str, Any], has_weights: bool) -> None:
        """Take a loaded model. Other threads see it only once it is whole."""
        # `require_gpu` holds in one thread alone, and this may be another.
        if model is not self.model and self._device.type != "cpu":
            move_to(model, self.model.ops, self._device)
        self.model, self.cfg = model, cfg
        self._ready = has_weights

    def parts(self) -> dict[str, bytes]:
        """Return the saved files by name. An untrained model is saved as no bytes."""
        cfg = json.dumps(self.cfg | {"trained": self._ready}, ensure_ascii=False).encode()
        return {"cfg": cfg, "model": self.model.to_bytes() if self._ready else b""}

    def _parts_without(self, exclude: Iterable[str]) -> dict[str, bytes]:
        return {name: data for name, data in self.parts().items() if name not in exclude}

    def _own_parts(self, exclude: Iterable[str]) -> dict[str, bytes]:
        """Return the current form of the excluded parts, which loading leaves as they are."""
        names = (name for name in serialization.PARTS if name in exclude)
        return {name: self.parts()[name] or serialization.UNTRAINED for name in names}

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._parts_without(exclude))

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        try:
            saved = dict(srsly.msgpack_loads(bytes_data))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.name}: the saved bytes are damaged or cut short") from error
        parts = saved | self._own_parts(exclude)
        if missing := set(serialization.PARTS) - parts.keys():
            raise InputError(f"{self.name}: saved without its {min(missing)}, so exclude that")
        self._load(parts, self.name)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        parts = self._parts_without(exclude)
        Path(path).mkdir(parents=True, exist_ok=True)
        for name, data in parts.items():
            (Path(path) / name).write_bytes(data)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        names = tuple(name for name in serialization.PARTS if name not in exclude)
        parts = serialization.read_parts(Path(path), names) | self._own_parts(exclude)
        self._load(parts, str(path), Path(path))
        return self
