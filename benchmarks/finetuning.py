"""What a DSF fine-tuning step costs beyond the network's own arithmetic."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from lightning.pytorch.utilities import move_data_to_device

from benchmarks.timing import DEVICE, Ratio, median_seconds
from datamodules import NYUDataModule
from datamodules.simulate.nyu import simulate_nyu
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.dsf.finetune import DSFFinetune
from handlab.methods.dsf.self_supervision import SelfSupervision
from handlab.training.hardware import fastest_safe_precision, reuse_freed_memory

_BATCH = 32


def measure() -> Iterator[Ratio]:
    reuse_freed_memory()  # as `handlab fit` does; the bare network gains from it too
    with TemporaryDirectory() as folder:
        os.environ["HANDLAB_CACHE"] = folder
        simulate_nyu(Path(folder, "nyu"), frames=_BATCH, test_frames=1)
        data = NYUDataModule(f"{folder}/nyu", batch_size=_BATCH)
        synthesis = Synthesis(poses=1000)
        paper = DSFFinetune(synthesis=synthesis)
        yield _step_ratio("Paper-size fine-tuning step", paper, data, "at most 1.2", repeats=5)
        compact = DSFFinetune(SelfSupervision(points=512), weights="packaged", synthesis=synthesis)
        yield _step_ratio("Compact fine-tuning step, 512 points", compact, data, "at most 1.8", repeats=40)


def _step_ratio(name: str, model: DSFFinetune, data: NYUDataModule, target: str, repeats: int) -> Ratio:
    network, loader = model.to(DEVICE).network, data.train_dataloader()
    has_bfloat16 = fastest_safe_precision(DEVICE) == "bf16-mixed"
    optimiser = model.optimisation.build(model.parameters(), repeats, has_bfloat16)["optimizer"]
    autocast = torch.autocast(DEVICE, torch.bfloat16, enabled=has_bfloat16)
    crops = []
    hook = network.register_forward_pre_hook(lambda _, inputs: crops.append(inputs[0]))
    model.loss_terms(move_data_to_device(next(iter(loader)), DEVICE), Rng(0, device=DEVICE))
    hook.remove()

    def whole_step() -> None:
        """Loading, rendering, cropping, both passes, every loss and the optimiser."""
        with autocast:
            terms, _ = model.loss_terms(move_data_to_device(next(iter(loader)), DEVICE), Rng(0, device=DEVICE))
        optimiser.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step()

    def bare_network() -> None:
        """The convolutions alone: no decoding, parameter head, hand model, loss or optimiser."""
        with autocast:
            outputs = [network.stages[0](network.stem(crop[:, None]))[1] for crop in crops]
        optimiser.zero_grad()
        torch.autograd.backward(outputs, [maps.detach() for maps in outputs])

    whole, bare = median_seconds(whole_step, bare_network, repeats=repeats)
    times = f"{1000 * whole:.0f} ms against {1000 * bare:.0f}"
    return Ratio(name, whole / bare, target, f"the bare network, {_BATCH} + {_BATCH} images, {DEVICE} ({times})")
