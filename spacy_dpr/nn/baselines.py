"""The comparison systems of Yang et al. (2020), as we read their short descriptions."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .base import MASKED_LOGIT, Network
from .paper import PADDING, Utterances, WordEncoder, at_slots


class _BiGRU(nn.Module):
    """A bidirectional GRU that needs no lengths on the host, as packed sequences do."""

    def __init__(self, width: int) -> None:
        super().__init__()
        if width % 2:
            raise ValueError(f"expected an even width, got {width}")
        self.onward, self.back = (nn.GRU(width, width // 2, batch_first=True) for _ in range(2))

    def forward(self, states: Tensor, tokens: Tensor) -> Tensor:
        lengths = (tokens[..., 0] != PADDING).sum(1, keepdim=True)
        mirror = (lengths - 1 - torch.arange(states.shape[1], device=states.device)) % states.shape[
            1
        ]
        back = self.back(states.take_along_dim(mirror[..., None], 1))[0]
        return torch.cat([self.onward(states)[0], back.take_along_dim(mirror[..., None], 1)], -1)


class FeatureEncoder(Network):
    """Sums a vector for each hashed feature of a slot."""

    def __init__(self, *, buckets: int, width: int) -> None:
        super().__init__(buckets=buckets, width=width)
        self.features = nn.EmbeddingBag.from_pretrained(
            torch.zeros(buckets, width), freeze=False, mode="sum", include_last_offset=True
        )

    def forward(self, ids: Tensor, edges: Tensor) -> Tensor:
        """Take all the slots' [features], and [slots + 1] edges among them, to [slots, width]."""
        return self.features(ids, edges)


class BiGRUEncoder(WordEncoder):
    """Reads the utterance alone."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.gru = _BiGRU(settings["width"])

    def forward(self, utterances: Utterances) -> Tensor:
        targets = utterances.targets
        return at_slots(self.gru(self.embed(targets), targets), utterances)


class WindowEncoder(WordEncoder):
    """NRM (Zhang et al. 2016): an MLP over the `reach` words on each side of a slot."""

    def __init__(self, *, reach: int, **settings: Any) -> None:
        super().__init__(reach=reach, **settings)
        self.reach = reach
        self.window = nn.Linear(2 * reach * settings["width"], settings["width"])

    def forward(self, utterances: Utterances) -> Tensor:
        words = self.embed(utterances.targets) * (utterances.targets[..., :1] != PADDING)
        padded = functional.pad(words, (0, 0, self.reach, self.reach - 1))
        windows = padded.unfold(1, 2 * self.reach, 1).flatten(2)
        return self.window(at_slots(windows, utterances)).relu()


class NDPREncoder(WordEncoder):
    """NDPR (Yang et al. 2019): a BiGRU that attends to the context's sentences, then its words."""

    shows_attention = True

    def __init__(self, *, sentences: int, **settings: Any) -> None:
        super().__init__(sentences=sentences, **settings)
        width, self.sentences = settings["width"], sentences
        self.gru, self.context_gru = _BiGRU(width), _BiGRU(width)
        self.word_query = nn.Linear(2 * width, width)

    def _read(self, utterances: Utterances) -> tuple[Tensor, Tensor, Tensor]:
        """Return the targets' states, the contexts' states, and the weights between them."""
        targets, contexts, _ = utterances
        states = self.gru(self.embed(targets), targets)
        words = self.context_gru(self.embed(contexts), contexts)
        scale = states.shape[-1] ** -0.5
        # [utterances, sentences, context tokens]
        numbers = torch.arange(self.sentences, device=states.device)[:, None]
        inside = (contexts[:, None, :, 2] == numbers) & (contexts[:, None, :, 0] != PADDING)
        member = inside.to(words.dtype)

        memory = member @ words / member.sum(-1, keepdim=True).clamp_min(1)
        scores = (states @ memory.mT * scale).masked_fill(~inside.any(-1)[:, None], MASKED_LOGIT)
        of_sentences = scores.softmax(-1)

        query = self.word_query(torch.cat([states, of_sentences @ memory], -1))
        # A softmax within each sentence, times that sentence's weight.
        raised = (query @ words.mT * scale).float().clamp(-30, 30).exp()
        totals = (raised @ member.float().mT).clamp_min(1e-14)
        return states, words, raised * ((of_sentences / totals) @ member.float())

    def forward(self, utterances: Utterances) -> Tensor:
        states, words, weights = self._read(utterances)
        return at_slots(torch.cat([states, weights @ words], -1), utterances)

    def attention(self, utterances: Utterances) -> Tensor:
        """Return [slots, 1, context tokens]."""
        return at_slots(self._read(utterances)[2], utterances)[:, None]


_BothWays = _BiGRU  # its name in pickles from release 0.1
