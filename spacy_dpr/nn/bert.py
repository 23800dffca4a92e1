"""A frozen BERT with low-rank adapters, reading one character a position."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from .base import (
    MASKED_LOGIT,
    CharBatch,
    Network,
    TurnEmbedding,
    code_table,
    full_precision,
    visibility,
)

# Folding made punctuation half-width, but BERT knows it full-width. It has no pieces for
# whitespace, … or —, and would see no turn boundary without a stand-in.
_CHAR_SUBSTITUTES = dict(zip(",!?:;() \n…—‘’", "，！？：；（），/.-''", strict=True))


class BertEncoder(Network):
    """Adapts the top `layers` layers. Speakers and turn changes enter below the first of them."""

    table: Tensor

    def __init__(
        self, bert: Any, pieces: dict[str, int], *, name: str, layers: int, rank: int
    ) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__(name=name, layers=layers, rank=rank)
        ids = {
            piece: index for piece, index in pieces.items() if len(piece) == 1 and piece < "\uffff"
        }
        ids |= {old: pieces[new] for old, new in _CHAR_SUBSTITUTES.items() if new in pieces}
        self.register_buffer("table", code_table(ids, unknown=pieces["[UNK]"]), persistent=False)
        self.special_ids = [pieces["[CLS]"], pieces["[SEP]"]]

        bert.requires_grad_(False)
        self.embeddings = bert.get_submodule("embeddings")
        stack = list(bert.get_submodule("encoder.layer").children())
        if not 0 < layers <= len(stack):
            raise ValueError(f"expected 1 to {len(stack)} layers to adapt, got {layers}")
        self.frozen = nn.ModuleList(stack[:-layers])
        self.adapted = nn.ModuleList(stack[-layers:])
        targets = ["query", "key", "value", "dense"]
        inject_adapter_in_model(
            LoraConfig(r=rank, lora_alpha=rank, target_modules=targets), self.adapted
        )
        positions = self.embeddings.get_parameter("position_embeddings.weight")
        self.longest, self.width = positions.shape[0] - 2, positions.shape[1]
        self.turns = TurnEmbedding(self.width)
        self.config = bert.config
        self._set_merged(False)

    def after_loading(self) -> None:
        self._set_merged(True)

    def before_editing(self) -> None:
        if self._merged:
            self._set_merged(False)

    def _set_merged(self, merged: bool) -> None:
        """Merge the adapters into BERT's weights, where they cost no time but cannot learn."""
        with full_precision(), torch.no_grad():
            for module in self.adapted.modules():
                if getattr(module, "merged", merged) != merged:
                    getattr(module, "merge" if merged else "unmerge")()
        self._merged: bool = merged

    def train(self, mode: bool = True) -> "BertEncoder":
        # BERT's own dropout stays off: it takes a third of a training step on a CPU.
        super().train(False)
        return self

    def embed(self, rows: CharBatch) -> tuple[Tensor, Tensor]:
        """Return the characters' and the turns' embeddings, each [rows, 2 + positions, width]."""
        n_rows, length = rows.codes.shape
        if length > self.longest:
            raise ValueError(f"expected windows of at most {self.longest} characters, got {length}")
        device = rows.codes.device
        # [SEP] stands in front with a fixed position, so that it says nothing of later turns.
        specials = torch.tensor(self.special_ids, device=device).expand(n_rows, 2)
        positions = torch.arange(-1, length + 1, device=device)
        positions[:2] = torch.tensor([0, self.longest + 1], device=device)
        ids = torch.cat([specials, self.table[rows.codes]], dim=1)
        states = self.embeddings(
            input_ids=ids, position_ids=positions[None], token_type_ids=torch.zeros_like(ids)
        )
        return states, functional.pad(self.turns(rows), (0, 0, 2, 0))

    def forward(self, rows: CharBatch) -> Tensor:
        """Return [slots, 2 * width]: the states of the characters on both sides of each slot."""
        if torch.is_grad_enabled():
            self.before_editing()
        device = rows.codes.device
        turns = functional.pad(rows.turns, (2, 0), value=-1)
        present = functional.pad(rows.codes > 0, (2, 0), value=True)
        dtype = (
            torch.get_autocast_dtype(device.type)
            if device.type != "meta" and torch.is_autocast_enabled(device.type)
            else torch.float32
        )
        mask = (~visibility(turns, present, rows.causal))[:, None].to(dtype) * MASKED_LOGIT

        states, speaking = self.embed(rows)
        # In bfloat16 on a CPU, the fused kernel's backward pass is three times slower.
        unfused = device.type == "cpu" and dtype == torch.bfloat16 and torch.is_grad_enabled()
        with sdpa_kernel(SDPBackend.MATH) if unfused else nullcontext():
            for layer in self.frozen:
                states = layer(states, attention_mask=mask)
            states = states + speaking
            for layer in self.adapted:
                states = layer(states, attention_mask=mask)
        sides = torch.cat([states[:, 1:-1], states[:, 2:]], dim=-1)
        return sides.flatten(0, 1).index_select(0, rows.slots)
