"""From slot vectors to gaps, and to the earlier spans that gaps and pronouns stand for."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import MASKED_LOGIT, Network, full_precision

_MENTION_WIDTH = 32


class Queries(NamedTuple):
    """Places that may need a referent. Slots are rows of the vectors."""

    #: [queries] The place's slot, and 1 if a pronoun is written there.
    slots: Tensor
    written: Tensor
    #: [queries, sentence slots] Its sentence's slots, padded by repeating one.
    sentences: Tensor
    #: [queries, reach] The slots before it, and the most slots that a name there can cover.
    reach: Tensor
    room: Tensor
    #: [queries, reach, features]
    features: Tensor


class Pointer(Network):
    """Scores a span by its first slot, the slot after it, and how much it looks like a name."""

    feature_starts: Tensor

    def __init__(
        self, *, width: int, hidden: int, n_labels: int, longest: int, features: list[int]
    ) -> None:
        super().__init__(
            width=width, hidden=hidden, n_labels=n_labels, longest=longest, features=features
        )

        def mlp(inputs: int, outputs: int) -> nn.Module:
            return nn.Sequential(nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, outputs))

        self.dropout = nn.Dropout(0.0)
        self.gap = mlp(width, 1 + n_labels)
        self.key = mlp(width, hidden // 2 * 2 + 2 * _MENTION_WIDTH)
        self.query = mlp(3 * width + 1, 1 + hidden // 2 * 2 + 2 * sum(features))
        self.widths = nn.Parameter(torch.zeros(longest))
        starts = torch.tensor([0, *features[:-1]]).cumsum(0)
        self.register_buffer("feature_starts", starts, persistent=False)

    def forward(self, vectors: Tensor, queries: Queries | None = None) -> Tensor:
        """Return [slots, 1 + labels] logits of a gap and of its label, or else `point`'s."""
        with full_precision():
            vectors = self.dropout(vectors)
            return self.gap(vectors) if queries is None else self.point(vectors, queries)

    def point(self, vectors: Tensor, queries: Queries) -> Tensor:
        """Return [queries, 1 + reach * longest] logits: no referent, then each start and width."""
        longest, half = self.settings["longest"], self.settings["hidden"] // 2
        sentence = vectors[queries.sentences]
        summary = [vectors[queries.slots], sentence.amax(1), sentence[:, -1]]
        asked = self.query(torch.cat([*summary, queries.written[:, None].float()], dim=-1))
        none, sides = asked[:, :1], asked[:, 1:].unflatten(-1, (2, -1))

        used, reach = queries.reach.unique(return_inverse=True)
        keys = self.key(vectors[used]).unflatten(-1, (2, -1))
        # A name's slots follow each other in `used`, as they do in reach.
        closing = functional.pad(keys[1:, 1, half:], (0, 0, 0, longest)).unfold(0, longest, 1)
        mentions = torch.einsum("sd,sdw->sw", keys[:, 0, half:], closing) + self.widths

        matches = torch.einsum("qed,sed->qes", sides[..., :half], keys[..., :half]) * half**-0.25
        features = (queries.features + self.feature_starts).flatten(1)[:, None].expand(-1, 2, -1)
        weighted = sides[..., half:].gather(-1, features).unflatten(-1, (reach.shape[1], -1))
        starts, ends = (
            matches.gather(-1, reach[:, None].expand(-1, 2, -1)) + weighted.sum(-1)
        ).unbind(1)
        ends = functional.pad(ends[:, 1:], (0, longest)).unfold(1, longest, 1)
        logits = starts[..., None] + ends + mentions[reach]
        too_long = torch.arange(longest, device=vectors.device) >= queries.room[..., None]
        return torch.cat([none, logits.masked_fill(too_long, MASKED_LOGIT).flatten(1)], dim=1)
