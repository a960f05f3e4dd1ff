"""Compiles a network's convolutions where that pays."""

from collections.abc import Iterator

import torch
from lightning import Callback, LightningModule, Trainer
from torch import nn

from handlab.ops.dispatch import has_triton

_WORTH_COMPILING_STEPS = 10_000  # it takes about a minute


class Compilation(Callback):
    """Modules are compiled in place, so their weights keep their names. On a CPU that is slower than not compiling.

    Args:
        wanted: None for long trainings on one GPU that can compile.
    """

    def __init__(self, wanted: bool | None) -> None:
        self.wanted = wanted

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.wanted or (self.wanted is None and _pays(trainer)):
            if self.wanted is None:  # nobody asked for it, so a layer that cannot be compiled just runs as it is
                torch._dynamo.config.suppress_errors = True
            for trunk in _trunks(getattr(pl_module, "network", pl_module)):
                trunk.compile()


def _pays(trainer: Trainer) -> bool:
    device = trainer.strategy.root_device
    can_build = device.type == "cuda" and has_triton(device)
    return can_build and trainer.world_size == 1 and trainer.estimated_stepping_batches >= _WORTH_COMPILING_STEPS


def _trunks(module: nn.Module) -> Iterator[nn.Module]:
    """The outermost parts that have convolutions, and that a phase calls whole."""
    for child in module.children():
        if isinstance(child, nn.ModuleList | nn.ModuleDict):
            yield from _trunks(child)
        elif any(isinstance(layer, nn.Conv2d | nn.ConvTranspose2d) for layer in child.modules()):
            yield child
