"""What an encoder tells the model around it."""

from dataclasses import dataclass

from ..text.windows import Windowing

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
