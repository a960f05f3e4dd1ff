"""Our deformable convolution against torchvision's: alone, and in a whole training step of the paper's DPN."""

from collections.abc import Callable, Iterator
from copy import deepcopy

import torch
import torchvision
from torch import nn

from benchmarks.timing import Ratio, median_seconds
from handlab.batches import ImageBatch
from handlab.methods.dpn.training import DPNTraining
from handlab.nn import DeformConv2d
from handlab.training.hardware import fastest_safe_precision, reuse_freed_memory

_BATCH = 2


def measure() -> Iterator[Ratio]:
    reuse_freed_memory()  # as `handlab fit` does; the baseline gains from it too
    layer, phase = DeformConv2d(128, 128, 3, padding=1), DPNTraining(backbone_weights="random")
    for name, module, job, target in (
        ("Deformable convolution with gradient, 8 x 128 x 32 x 32", layer, _layer_job, "at least 8"),
        (f"DPN training step at the paper's size, {_BATCH} crops", phase, _step, "at least 3"),
    ):
        jobs = (
            job(_with_torchvision(module), False),
            job(module, fastest_safe_precision("cpu") == "bf16-mixed"),
            job(module, False),
        )
        theirs, ours, in_float32 = (1000 * seconds for seconds in median_seconds(*jobs, repeats=3))
        baseline = f"torchvision's operation in float32, CPU ({theirs:.0f} ms against"
        yield Ratio(name, theirs / ours, target, f"{baseline} {ours:.0f})")
        yield Ratio("The same, in float32", theirs / in_float32, "none", f"{baseline} {in_float32:.0f})")


def _with_torchvision(module: nn.Module) -> nn.Module:
    for layer in (module := deepcopy(module)).modules():
        if isinstance(layer, DeformConv2d):
            layer.__class__ = torchvision.ops.DeformConv2d
    return module


def _layer_job(layer: nn.Module, in_bfloat16: bool) -> Callable[[], None]:
    inputs = [torch.randn(8, channels, 32, 32).requires_grad_() for channels in (128, 18, 9)]

    def job() -> None:
        with torch.autocast("cpu", enabled=in_bfloat16):
            output = layer(*inputs)
        torch.autograd.grad(output, [*inputs, *layer.parameters()], torch.ones_like(output))

    return job


def _step(phase: DPNTraining, in_bfloat16: bool) -> Callable[[], None]:
    pixels, joints_uv = torch.randint(256, (_BATCH, 368, 368, 3)).byte(), 368 * torch.rand(_BATCH, 21, 2)
    batch = ImageBatch(
        pixels, joints_uv, torch.ones(_BATCH, 21).bool(), torch.arange(_BATCH), torch.zeros(_BATCH, 2, 3)
    )
    optimiser = phase.optimisation.build(phase.parameters(), 1, in_bfloat16)["optimizer"]

    def step() -> None:
        with torch.autocast("cpu", enabled=in_bfloat16):
            loss = sum(phase.loss_terms(phase.network(batch.pixels), batch).values())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return step
