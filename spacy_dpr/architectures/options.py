"""What an encoder tells the model around it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thinc.api import Model

from ..nn.base import Network
from ..windows import Windowing
from ..wrapping import empty_shim

_CHARACTER_WINDOWS = Windowing(208, 40, 16)


@dataclass(frozen=True)
class Options:
    """Kept in `attrs["options"]`. Thinc saves no dataclass, so the config always decides."""

    windowing: Windowing = _CHARACTER_WINDOWS
    #: Padded positions in one forward pass. None puts all the windows in one pass.
    budget: int | None = 4096
    #: The share of training windows with later turns hidden. None if the encoder cannot hide them.
    causal_share: float | None = None
    #: Train in bfloat16 where the hardware has it.
    mixed_precision: bool = False
    #: The largest core when later turns are hidden. Each live message reads its window again.
    causal_window: int = 128


def torch_layer(
    name: str,
    forward: Callable[..., Any],
    *,
    build: Callable[..., Network],
    options: Options,
    init: Callable[..., None] | None = None,
) -> Model:
    """Return a layer whose network is made by `init`, or by `build` when it is loaded."""
    attrs = {"options": options, "dropout_rate": 0.0}
    return Model(name, forward, init=init, shims=[empty_shim(build)], attrs=attrs)
