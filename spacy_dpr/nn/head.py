"""From slot vectors to a loss or to labels: the MLP and the GCRF."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .base import Network
from .forest import Forest
from .gcrf import GCRF

#: Three kinds of speaker change, for a slot before a token and for one after it.
SLOT_KINDS = 6


class Targets(NamedTuple):
    """Each is [slots, labels], or None if no slot has that kind of gold."""

    allowed: Tensor | None
    #: A teacher's probabilities, with zeros where there is no teacher.
    soft: Tensor | None


class Head(Network):
    """Label 0 is "no pronoun"."""

    def __init__(self, *, width: int, hidden: int, n_labels: int) -> None:
        super().__init__(width=width, hidden=hidden, n_labels=n_labels)
        self.hidden = nn.Linear(width, hidden)
        self.kinds = nn.Embedding.from_pretrained(torch.zeros(SLOT_KINDS, hidden), False)
        self.dropout = nn.Dropout(0.0)
        self.output = nn.Linear(hidden, n_labels)
        self.gcrf = GCRF(n_labels)
        with torch.no_grad():
            self.output.bias[0] = 6.0  # most slots are empty

    def forward(
        self,
        vectors: Tensor,
        *,
        kinds: Tensor,
        forest: Forest,
        targets: Targets | None = None,
        best_path: bool = False,
    ) -> Tensor:
        """Return the loss [1] if there are targets, or else the marginals [slots, labels].

        With `best_path`, the marginals of labels off that path are zeroed.
        """
        with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
            hidden = self.dropout(torch.tanh(self.hidden(vectors) + self.kinds(kinds)))
            # Normalising changes no probability, and keeps the sums along long chains small.
            emissions = self.output(hidden).log_softmax(-1)
            if targets is not None:
                return self._loss(emissions, forest, targets)
            marginals = self.gcrf.log_marginals(emissions, forest).exp()
            if not best_path:
                return marginals
            path = self.gcrf.best_path(emissions, forest)[:, None]
            return torch.zeros_like(marginals).scatter(1, path, marginals.gather(1, path))

    def _loss(self, emissions: Tensor, forest: Forest, targets: Targets) -> Tensor:
        loss = emissions.new_zeros(1)
        if targets.allowed is not None:
            loss = loss - self.gcrf.log_likelihood(emissions, forest, allowed=targets.allowed).sum()
        if targets.soft is not None:
            loss = loss - (targets.soft * self.gcrf.log_marginals(emissions, forest)).sum()
        return loss
