"""The paper's network: eight GRU stacks and the aligned pronoun, under a ReLU layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from ...nn.base import Network

#: The embeddings that are read as sequences. The fifth is the aligned source pronoun's.
STREAMS = ("source", "lemma", "tag", "lemma_tag")
PRONOUN = "pronoun"
PADDING, UNKNOWN = 0, 1


class RecurrentClassifier(Network):
    """A stream's left and right contexts share an embedding, and each has its own GRU stack."""

    def __init__(
        self,
        *,
        vocabularies: dict[str, list[str]],
        n_classes: int,
        width: int,
        depth: int,
        hidden: int,
    ) -> None:
        super().__init__(
            vocabularies=vocabularies, n_classes=n_classes, width=width, depth=depth, hidden=hidden
        )
        self.ids = {
            name: {word: index for index, word in enumerate(words, UNKNOWN + 1)}
            for name, words in vocabularies.items()
        }
        self.embeddings = nn.ModuleDict(
            {name: nn.Embedding(len(ids) + UNKNOWN + 1, width) for name, ids in self.ids.items()}
        )
        # Keras's range. With torch's, a rare word's random vector outweighs what it learns.
        for weight in self.embeddings.parameters():
            nn.init.uniform_(weight, -0.05, 0.05)
        self.stacks = nn.ModuleList(nn.GRU(width, width, depth) for _ in range(2 * len(STREAMS)))
        self.dropout = nn.Dropout(0.0)
        self.hidden = nn.Linear((len(self.stacks) + 1) * width, hidden)
        self.output = nn.Linear(hidden, n_classes)

    def forward(self, sequences: Sequence[Tensor], pronouns: Tensor) -> Tensor:
        """Return [examples, classes] scores.

        sequences: The left, then the right, of each stream: [steps, examples] ids that run
            outward from the pronoun and end in padding.
        pronouns: [examples] ids.
        """
        vectors = [self.embeddings[PRONOUN](pronouns)]
        for index, (stack, ids) in enumerate(zip(self.stacks, sequences, strict=True)):
            lengths = (ids != PADDING).sum(0)
            packed = pack_padded_sequence(ids, lengths.clamp_min(1).cpu(), enforce_sorted=False)
            words = self.dropout(self.embeddings[STREAMS[index // 2]](packed.data))
            _, last = stack(packed._replace(data=words))
            vectors.append(last[-1] * (lengths > 0)[:, None])
        return self.output(self.dropout(self.hidden(torch.cat(vectors, dim=1)).relu()))
