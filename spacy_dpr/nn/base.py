"""What the networks share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

#: Finite, because the gradient of logsumexp over a row of -inf is NaN.
MASKED_LOGIT = -1e4


class Network(nn.Module):
    """A module that `type(self)(**self.settings)` rebuilds, less its trainable parameters."""

    #: Whether it has an `attention` method, for plots.
    shows_attention = False

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def set_dropout(self, rate: float) -> None:
        """Set the rate of the `dropout` layer, which Thinc's own setting does not reach."""
        for name, layer in self.named_children():
            if name == "dropout" and isinstance(layer, nn.Dropout):
                layer.p = rate

    def after_loading(self) -> None:
        """Get ready to predict with parameters that were just loaded."""

    def before_editing(self) -> None:
        """Undo `after_loading`, so that the parameters can change."""


@contextmanager
def full_precision() -> Iterator[None]:
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def inputs_of(module: nn.Module, run: Callable[[], Any]) -> tuple[Any, dict[str, Any]]:
    """Return the arguments that `module` is last called with during `run`."""
    calls = []
    with module.register_forward_pre_hook(lambda _, *call: calls.append(call), with_kwargs=True):
        run()
    return calls[-1]


class CharBatch(NamedTuple):
    """A padded batch of windows, one a row."""

    #: [rows, positions] Code points of the folded text; 0 is padding.
    codes: Tensor
    #: [rows, positions] Each position's turn, in ascending order.
    turns: Tensor
    #: [rows, positions] Speakers numbered from 1 in order of appearance; 0 is unknown.
    speakers: Tensor
    #: [rows, positions] 1 if the turn before has the same speaker, 2 if another, 0 if unknown.
    changes: Tensor
    #: [rows] Whether later turns are hidden.
    causal: Tensor
    #: [slots] Indices into the flattened rows.
    slots: Tensor


def visibility(turns: Tensor, present: Tensor, causal: Tensor) -> Tensor:
    """Return [rows, queries, keys]: what each position may attend to.

    Padding repeats the last turn, so no query is fully masked, which would give NaN.
    """
    later = turns[:, None, :] > turns[:, :, None]
    return present[:, None, :] & ~(later & causal[:, None, None])


class TurnEmbedding(nn.Module):
    """Embeds who speaks and whether the speaker changed. It starts at zero."""

    #: Speakers past this number in one window share an embedding.
    SPEAKERS = 6

    def __init__(self, width: int) -> None:
        super().__init__()
        self.speakers = nn.Embedding.from_pretrained(torch.zeros(self.SPEAKERS + 1, width), False)
        self.changes = nn.Embedding.from_pretrained(torch.zeros(3, width), False)

    def forward(self, rows: CharBatch) -> Tensor:
        return self.speakers(rows.speakers.clamp_max(self.SPEAKERS)) + self.changes(rows.changes)


def code_table(ids: dict[str, int], *, unknown: int) -> Tensor:
    """Return a table from the code points of folded text to ids. Padding has id 0."""
    table = torch.full((0x10000,), unknown)
    table[torch.tensor([ord(character) for character in ids], dtype=torch.long)] = torch.tensor(
        list(ids.values()), dtype=torch.long
    )
    table[0] = 0
    return table
