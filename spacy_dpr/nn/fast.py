"""A small character Transformer that encodes each character of a window once."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import MASKED_LOGIT, CharBatch, Network, TurnEmbedding, code_table, inputs_of, visibility

_UNKNOWN = 1
_PAIR_WIDTH = 32
# ALiBi slopes, to the left and to the right. The four heads read what
# came just before, what comes just after, the same speaker, and the other speakers.
_ALIBI_SLOPES = ((0.06, 0.7), (0.7, 0.1), (0.01, 0.03), (0.015, 0.04))
SAME_SPEAKER_HEAD, OTHER_SPEAKER_HEAD = 2, 3
#: What those two heads add for a key whose speaker is not the kind that they read.
SPEAKER_PENALTY = -4.0
HEADS = len(_ALIBI_SLOPES)


def alibi_bias(length: int, device: torch.device) -> Tensor:
    """Return [heads, queries, keys]: the attention bias of distance."""
    positions = torch.arange(length, device=device)
    distance = positions[None, :] - positions[:, None]
    rates = torch.tensor(_ALIBI_SLOPES, device=device)[:, :, None, None]
    bias = torch.where(distance < 0, rates[:, 0] * distance, -rates[:, 1] * distance)
    # Bounded, since far smaller weights are denormal numbers, which are slow on a CPU.
    return bias.masked_fill(bias < -20, MASKED_LOGIT)


def neighbour_ids(ids: Tensor, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return each position's three characters, the hashes of its two pairs, and a mask.

    The mask is False where the next position is padding or another turn.
    """
    continues = functional.pad(codes[:, 1:] > 0, (0, 1)) & (codes != ord("\n"))
    before = functional.pad(ids[:, :-1], (1, 0))
    after = functional.pad(ids[:, 1:], (0, 1)) * continues
    hashes = torch.stack([before * 10007 + ids, ids * 10007 + after], dim=-1)
    return torch.stack([ids, before, after], dim=-1), hashes, continues


def _weights(queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
    return ((queries * keys.shape[-1] ** -0.5) @ keys.mT + bias).softmax(-1)


class _Block(nn.Module):
    """A convolution over three characters, attention, and a feed-forward layer, all pre-norm."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.neighbours = nn.Parameter(torch.randn(2, width) * 0.3)
        self.projection = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )

    def project(self, states: Tensor, continues: Tensor) -> Tensor:
        """Return [3, rows, heads, positions, head width]: the queries, keys and values."""
        normed = self.attention_norm(states)
        padded = functional.pad(normed, (0, 0, 1, 1))
        left, right = self.neighbours.to(normed.dtype)
        mixed = normed + padded[:, :-2] * left + padded[:, 2:] * continues * right
        return self.projection(mixed).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, states: Tensor, bias: Tensor, continues: Tensor) -> Tensor:
        queries, keys, values = self.project(states, continues)
        if self.training:
            # In bfloat16 on a CPU, the fused kernel's backward pass is three times slower.
            attended = _weights(queries, keys, bias) @ values
        else:
            attended = functional.scaled_dot_product_attention(queries, keys, values, bias)
        states = states + self.attention_output(attended.transpose(1, 2).flatten(2))
        return states + self.feed_forward(states)


class FastEncoder(Network):
    """Encodes characters with local mixing and attention.

    Only attention crosses into a later turn, so its mask is enough for `lookahead=0`.
    """

    shows_attention = True
    table: Tensor

    def __init__(self, *, characters: str, width: int, depth: int, hidden: int, pairs: int) -> None:
        super().__init__(
            characters=characters, width=width, depth=depth, hidden=hidden, pairs=pairs
        )
        if width % HEADS:
            raise ValueError(f"expected a width that divides by {HEADS}, got {width}")
        ids = {character: index for index, character in enumerate(characters, _UNKNOWN + 1)}
        self.register_buffer("table", code_table(ids, unknown=_UNKNOWN), persistent=False)
        self.characters = nn.Embedding(len(characters) + _UNKNOWN + 1, width)
        self.pairs = nn.Embedding.from_pretrained(torch.zeros(pairs, _PAIR_WIDTH), False)
        self.local = nn.Linear(3 * width + 2 * _PAIR_WIDTH, width)
        self.turns = TurnEmbedding(width)
        self.dropout = nn.Dropout(0.0)
        self.blocks = nn.ModuleList(_Block(width, hidden) for _ in range(depth))
        self.norm = nn.LayerNorm(width)
        with torch.no_grad():
            self.characters.weight *= 0.3

    def start_from(self, vectors: Tensor) -> None:
        """Set the character embeddings to the principal components of [characters, any width]."""
        centred = vectors - vectors.mean(0)
        directions = torch.linalg.svd(centred, full_matrices=False).Vh
        reduced = centred @ directions[: self.characters.embedding_dim].T
        with torch.no_grad():
            self.characters.weight[_UNKNOWN + 1 :, : reduced.shape[1]] = (
                0.3 * reduced / reduced.std()
            )

    def keep_layers(self, depth: int) -> None:
        """Remove any layers above the first `depth`."""
        del self.blocks[depth:]
        self.settings["depth"] = len(self.blocks)

    def forward(self, rows: CharBatch) -> Tensor:
        """Return [slots, width]."""
        states, continues = self._embed(rows)
        states = states + self.turns(rows).to(states.dtype)
        bias = self._attention_bias(rows, states.dtype)
        for block in self.blocks:
            states = block(states, bias, continues[..., None].to(states.dtype))
        return self.norm(states.flatten(0, 1).index_select(0, rows.slots))

    def attention(self, rows: CharBatch) -> Tensor:
        """Return [slots, heads, positions]: the last layer's attention over the window."""
        block: Any = self.blocks[-1]
        (states, bias, continues), _ = inputs_of(block, lambda: self(rows))
        queries, keys, _ = block.project(states, continues)
        return _weights(queries, keys, bias).transpose(1, 2).flatten(0, 1)[rows.slots]

    def _embed(self, rows: CharBatch) -> tuple[Tensor, Tensor]:
        """Embed each character with its neighbours and the two pairs that it is part of."""
        ids = self.table[rows.codes]
        if self.training and self.dropout.p:
            dropped = torch.rand(ids.shape, device=ids.device) < self.dropout.p / 3
            ids = ids.masked_fill(dropped & (rows.codes > ord(" ")), _UNKNOWN)
        trigram_ids, hashes, continues = neighbour_ids(ids, rows.codes)
        trigrams = self.characters(trigram_ids)
        pairs = self.pairs(hashes % self.pairs.num_embeddings)
        local = self.local(torch.cat([trigrams.flatten(2), pairs.flatten(2)], dim=-1))
        return self.dropout(trigrams[:, :, 0].to(local.dtype) + functional.gelu(local)), continues

    def _attention_bias(self, rows: CharBatch, dtype: torch.dtype) -> Tensor:
        """Return [rows, heads, queries, keys]."""
        masked = ~visibility(rows.turns, rows.codes > 0, rows.causal)
        near = alibi_bias(rows.codes.shape[1], rows.codes.device)
        bias = near.to(dtype) + (masked.to(dtype) * (2 * MASKED_LOGIT))[:, None]
        same = rows.speakers[:, :, None] == rows.speakers[:, None, :]
        bias[:, SAME_SPEAKER_HEAD].add_(~same, alpha=SPEAKER_PENALTY)
        bias[:, OTHER_SPEAKER_HEAD].add_(
            same & (rows.speakers > 0)[:, :, None], alpha=SPEAKER_PENALTY
        )
        return bias
