"""Optimisers and their learning-rate schedules."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from timm.optim import muon
from torch import nn

from handlab.errors import require_positive

_NEWTON_SCHULZ = [
    (4.0848, -6.8946, 2.927),
    (3.9505, -6.3029, 2.6377),
    (3.7418, -5.5913, 2.3037),
    (2.8769, -3.1427, 1.2046),
]


@dataclass(frozen=True)
class Optimisation:
    """Times are shares of the whole run, so a schedule keeps its shape when the run is shortened.

    Attributes:
        lr: Peak learning rate.
        weight_decay: Decoupled from the gradient.
        optimiser: `muon` learns more from each sample, and its steps cost more.
        schedule: `step` multiplies the rate by `drop` at `drop_at`, and `linear` lowers it evenly from there to zero.
            `cosine` lowers it smoothly from the start.
        drop_at: 1 keeps the rate constant.
        warm_up: How long the rate takes to rise from zero.
        momentum: Of the gradient's running mean, which is Adam's first beta.
        drop: See `schedule`.
        drop_again_at: A second time for `step`.
    """

    lr: float = 1e-3
    weight_decay: float = 0.01
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    schedule: Literal["step", "linear", "cosine"] = "step"
    drop_at: float = 2 / 3
    warm_up: float = 0.0
    momentum: float = 0.9
    drop: float = 0.1
    drop_again_at: float = 1.0

    def __post_init__(self) -> None:
        require_positive(lr=self.lr)

    def factor(self, step: int, steps: int) -> float:
        rise = min((step + 1) / (self.warm_up * steps), 1) if self.warm_up else 1
        if self.schedule == "step":
            return rise * self.drop ** sum(step >= round(at * steps) for at in (self.drop_at, self.drop_again_at))
        if self.schedule == "linear":
            return rise * min(max(steps - step, 0) / max(steps * (1 - self.drop_at), 1), 1)
        return rise * (1 + math.cos(math.pi * min(step / steps, 1))) / 2

    def build(
        self, parameters: Iterable[nn.Parameter], steps: int, has_bfloat16: bool, fused: bool = True
    ) -> OptimizerLRSchedulerConfig:
        """Lightning cannot clip the gradients of a `fused` optimiser in mixed precision."""
        optimiser: torch.optim.Optimizer
        if self.optimiser == "muon":
            kind = muon.Muon if has_bfloat16 else _Float32Muon
            optimiser = kind(
                parameters, self.lr, self.weight_decay, self.momentum, nesterov=True, ns_steps=len(_NEWTON_SCHULZ)
            )
        elif self.optimiser == "sgd":
            optimiser = torch.optim.SGD(parameters, self.lr, self.momentum, weight_decay=self.weight_decay)
        else:
            betas = (self.momentum, 0.999)
            optimiser = torch.optim.AdamW(parameters, self.lr, betas, weight_decay=self.weight_decay, fused=fused)
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: self.factor(step, max(steps, 1)))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}


class _Float32Muon(muon.Muon):
    """timm's orthogonalises in bfloat16 with no setting for it, and emulating that takes seconds a step.

    So the matrices are updated here, and their gradients are dropped. timm's own step then sees only the rest.
    """

    def step(self, closure: Any = None) -> Any:
        loss = closure and closure()
        for group in self.param_groups:
            for matrix in filter(_is_matrix, group["params"]):
                self._update(matrix, group)
                matrix.grad = None
        super().step()
        return loss

    @torch.no_grad()
    def _update(self, matrix: Any, group: dict[str, Any]) -> None:
        if not (state := self.state[matrix]):
            state.update(use_muon=True, momentum_buffer=torch.zeros_like(matrix))
        mean = state["momentum_buffer"].lerp_(matrix.grad, 1 - group["momentum"])
        update = matrix.grad.lerp(mean, group["momentum"]).flatten(1)
        update = muon.zeropower_via_newtonschulz(update, len(_NEWTON_SCHULZ), _NEWTON_SCHULZ, dtype=torch.float32)
        matrix.mul_(1 - group["lr"] * group["weight_decay"])
        matrix.add_(update.reshape(matrix.shape), alpha=-group["lr"] * muon.get_lr_scale(update.shape))


def _is_matrix(weight: nn.Parameter) -> bool:
    """Those that timm orthogonalises: neither thin nor depthwise."""
    if weight.grad is None or weight.ndim < 2 or weight.shape[1] == 1:
        return False
    shorter, longer = sorted((len(weight), weight[0].numel()))
    return shorter >= 4 and longer <= 128 * shorter
