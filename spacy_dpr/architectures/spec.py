"""What a layer declares to the model around it.

Both classes are kept in `attrs["options"]`. Thinc saves no dataclass, so the config always decides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from thinc.api import Model

from ..nn.base import Network
from ..nn.onnx.twins import Encode, twin_of
from ..text.windows import CHARACTER_WINDOWS, Windowing


@dataclass(frozen=True, kw_only=True)
class LayerSpec:
    """How any torch layer is run."""

    #: Padded positions in one forward pass. None puts all the windows in one pass.
    budget: int | None = 4096
    #: Train in bfloat16 where the hardware has it.
    mixed_precision: bool = False


@dataclass(frozen=True, kw_only=True)
class EncoderSpec(LayerSpec):
    """The contract of an encoder: a layer from a `Batch` to a vector for each slot."""

    windowing: Windowing = CHARACTER_WINDOWS
    #: Whether it hides later turns when `Batch.causal` is set.
    supports_causal: bool = False
    #: The share of training windows with later turns hidden.
    causal_share: float = 0.0
    #: The largest output span when later turns are hidden. A live message reads its window again.
    causal_window: int = 128
    #: Whether an upstream component supplies its vectors, having read the whole Doc.
    is_listener: bool = False
    #: Takes its torch network and `causal`, and returns the ONNX twin if there is one.
    compile: Callable[[Network, bool], Encode | None] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickle. Release 0.1 declared no capabilities, but its other fields imply them."""
        if "supports_causal" not in state:
            reads_characters = state["causal_share"] is not None
            state = state | {
                "supports_causal": reads_characters,
                "causal_share": state["causal_share"] or 0.0,
                "is_listener": state["budget"] is None,
                "compile": twin_of if reads_characters else None,
            }
        self.__dict__.update(state)


Options = EncoderSpec  # its name in pickles from release 0.1


def spec_of(encoder: Model) -> EncoderSpec:
    return encoder.attrs["options"]


def is_encoder(layer: Model) -> bool:
    return isinstance(layer.attrs.get("options"), EncoderSpec)
