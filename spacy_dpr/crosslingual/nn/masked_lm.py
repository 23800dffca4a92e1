"""A pretrained multilingual encoder that fills the placeholder through its masked-LM head."""

from typing import Any

import torch
from torch import Tensor, nn

from ...nn.base import Network, full_precision


class MaskedClassifier(Network):
    """Only low-rank adapters in the top `layers` layers, and a linear correction, learn."""

    members: Tensor

    def __init__(
        self,
        pretrained: Any,
        tokenizer: Any,
        *,
        name: str,
        layers: int,
        rank: int,
        pieces: list[list[int]],
    ) -> None:
        """pieces: For each class but the last, which is OTHER, the ids of its word pieces."""
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__(name=name, layers=layers, rank=rank, pieces=pieces)
        pretrained.requires_grad_(False)
        self.tokenizer = tokenizer
        self.encoder = pretrained.base_model
        self.head = pretrained.lm_head if hasattr(pretrained, "lm_head") else pretrained.cls
        stack = list(self.encoder.get_submodule("encoder.layer").children())
        if not 0 < layers <= len(stack):
            raise ValueError(f"expected 1 to {len(stack)} layers to adapt, got {layers}")
        adapters = LoraConfig(
            r=rank, lora_alpha=rank, target_modules=["query", "key", "value", "dense"]
        )
        inject_adapter_in_model(adapters, nn.ModuleList(stack[-layers:]))

        config = pretrained.config
        self.longest = config.max_position_embeddings - 2
        members = torch.zeros(len(pieces) + 1, config.vocab_size, dtype=torch.bool)
        for row, ids in enumerate(pieces):
            members[row, ids] = True
        members[-1] = ~members.any(0)
        self.register_buffer("members", members, persistent=False)
        self.correction = nn.Linear(2 * config.hidden_size, len(members))
        for parameter in self.correction.parameters():
            nn.init.zeros_(parameter)

    def train(self, mode: bool = True) -> "MaskedClassifier":
        # The encoder's dropout stays off, as it is slow on a CPU.
        super().train(False)
        return self

    def forward(self, ids: Tensor, present: Tensor, centres: Tensor) -> Tensor:
        """Return [examples, classes] scores.

        ids, present: [examples, positions]
        centres: [examples, 2] The positions of the source pronoun and of the mask.
        """
        states = self.encoder(input_ids=ids, attention_mask=present).last_hidden_state
        both = states[torch.arange(len(ids), device=ids.device)[:, None], centres].float()
        with full_precision():
            words = self.head(both[:, 1]).softmax(-1)
            classes = (words @ self.members.T.to(words.dtype)).clamp_min(1e-30).log()
            # Scaled, so that one learning rate suits this layer and the adapters.
            return classes + self.correction(both.flatten(1)) * 0.1
