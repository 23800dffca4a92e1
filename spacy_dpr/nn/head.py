"""From slot vectors to a loss or to labels: the MLP and the GCRF."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from .base import MASKED_LOGIT, Network, full_precision
from .forest import Forest
from .gcrf import GCRF

#: Three kinds of speaker change, for a slot before a token and for one after it.
SLOT_KINDS = 6
#: The MLP takes this many slots at once, so that its states stay in a CPU's cache.
_CHUNK = 1024


def naming_likelihood(emissions: Tensor, allowed: Tensor) -> Tensor:
    """Return the log probability of the gold's labels, given that something is dropped there.

    An optional mark teaches mostly through this term, since "no pronoun" satisfies the GCRF there.
    """
    named = emissions[:, 1:].log_softmax(-1).masked_fill(~allowed[:, 1:], MASKED_LOGIT)
    return (named.logsumexp(-1) * allowed[:, 1:].any(-1)).sum()


class Head(Network):
    """Label 0 is "no pronoun". With `hidden` 0, the emissions are linear in the vectors."""

    def __init__(self, *, width: int, hidden: int, n_labels: int) -> None:
        super().__init__(width=width, hidden=hidden, n_labels=n_labels)
        self.hidden = nn.Linear(width, hidden) if hidden else nn.Identity()
        self.kinds = nn.Embedding.from_pretrained(torch.zeros(SLOT_KINDS, hidden or width), False)
        self.dropout = nn.Dropout(0.0)
        self.output = nn.Linear(hidden or width, n_labels)
        self.gcrf = GCRF(n_labels)
        with torch.no_grad():
            self.output.bias[0] = 6.0  # most slots are empty

    def forward(
        self,
        vectors: Tensor,
        *,
        kinds: Tensor,
        forest: Forest,
        allowed: Tensor | None = None,
        naming: float = 0.0,
        best_path: bool = False,
        revise: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Return the loss [1] given the allowed labels, or else the marginals [slots, labels].

        `naming` is the weight of the naming term in the loss.
        With `best_path`, one more column holds that path's labels.
        `revise` takes the emissions, and returns those that the GCRF is to use.
        """
        with full_precision():
            parts = map(self.emissions, vectors.split(_CHUNK), kinds.split(_CHUNK))
            emissions = torch.cat(list(parts))
        emissions = revise(emissions) if revise else emissions
        with full_precision():
            if allowed is not None:
                likelihood = self.gcrf.log_likelihood(emissions, forest, allowed=allowed).sum()
                if naming:
                    likelihood = likelihood + naming * naming_likelihood(emissions, allowed)
                return -likelihood[None]
            with torch.inference_mode():  # its many small steps then cost less
                log_marginals = self.gcrf.log_marginals(emissions, forest)
            marginals = log_marginals.exp()
            if not best_path:
                return marginals
            path = self.gcrf.best_path(emissions, forest)[:, None]
            return torch.cat([marginals, path.to(marginals.dtype)], dim=1)

    @torch.no_grad()
    def with_new_label(self) -> "Head":
        """Return a copy with one more label, last, which it does not yet predict."""
        wider = Head(**self.settings | {"n_labels": self.settings["n_labels"] + 1})
        for old, new in zip(self.parameters(), wider.parameters(), strict=True):
            new.zero_()[tuple(map(slice, old.shape))] = old
        wider.output.bias[-1] = self.output.bias.min() - 4
        return wider

    def emissions(self, vectors: Tensor, kinds: Tensor) -> Tensor:
        hidden = self.hidden(vectors) + self.kinds(kinds)
        hidden = self.dropout(hidden.tanh() if self.settings["hidden"] else hidden)
        # Normalising changes no probability, and keeps the sums along long chains small.
        return self.output(hidden).log_softmax(-1)
