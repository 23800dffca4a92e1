"""The Muon optimizer.

torch's own always works in bfloat16, which takes over a second a step on a CPU that lacks it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from spacy_dpr.architectures.torch_layer import has_native_bfloat16

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ITERATIONS = 5
_MOMENTUM = 0.95


def _orthogonalized(update: Tensor) -> Tensor:
    """Return the matrix with its singular values moved near 1."""
    if update.shape[0] > update.shape[1]:
        return _orthogonalized(update.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    update = update / update.norm().clamp_min(1e-7)
    if has_native_bfloat16(update.device):
        update = update.bfloat16()
    for _ in range(_ITERATIONS):
        gram = update @ update.T
        update = linear * update + (cubic * gram + quintic * gram @ gram) @ update
    return update


class Muon(torch.optim.Optimizer):
    """Steps along orthogonalized Nesterov momentum, scaled to share AdamW's learning rate."""

    def __init__(self, matrices: Iterable[Tensor], *, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 1e-3, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = _orthogonalized(matrix.grad.lerp(momentum, _MOMENTUM))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=0.2 * max(matrix.shape) ** 0.5 * group["lr"])


def muon_and_adamw(
    encoder: nn.Module, parameters: Iterable[nn.Parameter]
) -> list[torch.optim.Optimizer]:
    """Return Muon for the encoder's matrices, and AdamW for the other parameters."""
    matrices = [layer.weight for layer in encoder.modules() if isinstance(layer, nn.Linear)]
    taken = set(map(id, matrices))
    others = [parameter for parameter in parameters if id(parameter) not in taken]
    return [
        Muon(matrices, weight_decay=0.05),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.02, fused=True),
    ]


def take_step(
    network: nn.Module,
    optimizers: Iterable[torch.optim.Optimizer],
    *,
    learn_rate: float,
    step: int,
    steps: int,
) -> None:
    """Clip, apply and clear the gradients. The rate warms up, holds, then falls to zero.

    A group of parameters with a "scale" takes that share of the rate.
    """
    rate = learn_rate * min(step / 50, 1, (1 - (step - 1) / steps) / 0.7)
    nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    for optimizer in optimizers:
        for group in optimizer.param_groups:
            group["lr"] = rate * group.get("scale", 1)
        optimizer.step()
    network.zero_grad()
