"""The context encoder and utterance decoder of Yang et al. (2020)."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from .base import Network, TurnEmbedding, inputs_of

PADDING, UNKNOWN = 0, 1


class Utterances(NamedTuple):
    """Utterances with their contexts.

    Both are [utterances, tokens, 3]: a word, a speaker, and the number of the context's sentence.
    """

    targets: Tensor
    contexts: Tensor
    #: [slots] Indices into the flattened targets.
    slots: Tensor


def _sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10000) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


def at_slots(states: Tensor, utterances: Utterances) -> Tensor:
    """Take [utterances, tokens, ...] to [slots, ...]."""
    return states.flatten(0, 1).index_select(0, utterances.slots)


class WordEncoder(Network):
    """Takes `Utterances` to [slots, any width]. No context may be empty."""

    def __init__(self, *, words: list[str], word_width: int, width: int, **settings: Any) -> None:
        super().__init__(words=words, word_width=word_width, width=width, **settings)
        self.ids = {word: index for index, word in enumerate(words, UNKNOWN + 1)}
        self.words = nn.Embedding(len(words) + UNKNOWN + 1, word_width)
        self.dropout = nn.Dropout(0.0)
        self.projection = nn.Linear(word_width, width)
        self.speakers = nn.Embedding(TurnEmbedding.SPEAKERS + 1, width)
        # At torch's scales, a word would count for less than its speaker or its position.
        self.projection.weight.data *= 3**0.5
        self.speakers.weight.data *= 0.1

    @torch.no_grad()
    def start_from(self, words: list[str], vectors: Tensor) -> None:
        """Take pretrained [words, any width] vectors, at the scale of the random ones.

        Wider ones are cut to their principal components.
        """
        vectors, width = vectors - vectors.mean(0), self.words.embedding_dim
        if vectors.shape[1] > width:
            vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -width:]
        scaled = nn.functional.normalize(vectors) * vectors.shape[1] ** 0.5
        self.words.weight[[self.ids[word] for word in words], : vectors.shape[1]] = scaled

    def embed(self, tokens: Tensor) -> Tensor:
        words = self.projection(self.dropout(self.words(tokens[..., 0])))
        return words + self.speakers(tokens[..., 1].clamp_max(TurnEmbedding.SPEAKERS))


class PaperEncoder(WordEncoder):
    shows_attention = True

    def __init__(
        self,
        *,
        width: int,
        depth: int,
        heads: int,
        hidden: int,
        inner_dropout: float = 0.1,
        **settings: Any,
    ) -> None:
        super().__init__(
            width=width,
            depth=depth,
            heads=heads,
            hidden=hidden,
            inner_dropout=inner_dropout,
            **settings,
        )
        shape = (width, heads, hidden, inner_dropout, "gelu")
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True) for _ in range(depth)
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, batch_first=True) for _ in range(depth)
        )
        # Each layer starts near the identity. Nearer still, attention is slow to start.
        for name, weight in self.named_parameters():
            if name.endswith(("out_proj.weight", "linear2.weight")):
                weight.data *= 0.5

    def forward(self, utterances: Utterances) -> Tensor:
        target_padding, context_padding = (tokens[..., 0] == PADDING for tokens in utterances[:2])
        context = self._embed(utterances.contexts)
        for layer in self.encoder:
            context = layer(context, src_key_padding_mask=context_padding)
        states = self._embed(utterances.targets)
        for layer in self.decoder:
            states = layer(
                states,
                context,
                tgt_key_padding_mask=target_padding,
                memory_key_padding_mask=context_padding,
            )
        return at_slots(states, utterances)

    def attention(self, utterances: Utterances) -> Tensor:
        """Return [slots, heads, context tokens]: the last layer's attention over the context."""
        module = self.decoder[-1].get_submodule("multihead_attn")
        args, kwargs = inputs_of(module, lambda: self(utterances))
        weights = module(*args, **kwargs | {"need_weights": True, "average_attn_weights": False})[1]
        return at_slots(weights.transpose(1, 2), utterances)

    def _embed(self, tokens: Tensor) -> Tensor:
        states = self.embed(tokens)
        return states + _sinusoids(states.shape[1], states.shape[2], states.device)
