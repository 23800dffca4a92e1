"""A second reading by BERT, with [MASK] wherever a pronoun may be missing."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import MASKED_LOGIT, Network
from .bert import BertEncoder

#: The character that stands for [MASK]. Folded text never holds it.
MASK = "\x01"


class Namer(Network):
    """Reads each mask's state as the masked-LM head would, for the logits of `labels`."""

    def __init__(
        self, bert: Any, pieces: dict[str, int], *, labels: list[str], layers: int, rank: int
    ) -> None:
        super().__init__(labels=labels)
        with_mask = pieces | {MASK: pieces["[MASK]"]}
        self.encoder = BertEncoder(bert, with_mask, name="", layers=layers, rank=rank)
        width = self.encoder.width
        self.dense, self.norm = nn.Linear(width, width), nn.LayerNorm(width, eps=1e-12)
        self.output = nn.Linear(width, len(labels))
        #: Added where the mask hides a written pronoun, since those are distributed differently.
        self.written = nn.Parameter(torch.zeros(len(labels)))

    @torch.no_grad()
    def start_from(self, transform: Any, embeddings: Tensor) -> None:
        """Copy a masked-LM head, given the [labels, width] embeddings of the labels' words."""
        self.dense.load_state_dict(transform.dense.state_dict())
        self.norm.load_state_dict(transform.LayerNorm.state_dict())
        self.output.weight[:] = 0.6 * (embeddings - embeddings.mean(0))
        # Labels that share a character start apart: the longer ones are rarer.
        lengths = [min(len(label), 3) for label in self.settings["labels"]]
        self.output.bias[:] = -1.5 * (torch.tensor(lengths) - 1)

    def forward(self, sides: Tensor) -> Tensor:
        """Take the encoder's vectors at the masks to [masks, labels]."""
        states = sides[:, self.encoder.width :].float()
        return self.output(self.norm(functional.gelu(self.dense(states))))

    def loss(self, logits: Tensor, allowed: Tensor, *, written: Tensor) -> Tensor:
        """Return the summed loss, given each mask's allowed labels. One with none adds nothing."""
        shares = (logits + written[:, None] * self.written).log_softmax(-1)
        naming = -shares.masked_fill(~allowed, MASKED_LOGIT).logsumexp(-1) * allowed.any(1)
        return (naming * (1 - 0.5 * written)).sum()


class NamingBertEncoder(BertEncoder):
    """The first pass, which carries the second so that both are saved and updated together."""

    def __init__(
        self,
        bert: Any,
        pieces: dict[str, int],
        *,
        naming_layers: int,
        labels: list[str],
        **settings: Any,
    ) -> None:
        # The adapters are merged in place, so only the layers below both sets can be shared.
        stack = list(bert.get_submodule("encoder.layer").children())
        shared = [bert.embeddings, *stack[: -max(naming_layers, settings["layers"])]]
        second = copy.deepcopy(bert, {id(module): module for module in shared})
        super().__init__(bert, pieces, **settings)
        self.settings |= {"naming_layers": naming_layers, "labels": labels}
        self.namer = Namer(
            second, pieces, labels=labels, layers=naming_layers, rank=settings["rank"]
        )

    def after_loading(self) -> None:
        super().after_loading()
        self.namer.encoder.after_loading()

    def before_editing(self) -> None:
        super().before_editing()
        self.namer.encoder.before_editing()
