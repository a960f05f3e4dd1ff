"""Each method's steps through `handlab fit`, against the same steps in plain eager float32, and its wait for data."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, nullcontext
from multiprocessing import get_context
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any
from unittest.mock import patch

import torch
from lightning import Callback
from torch import nn

from benchmarks.timing import DEVICE, Ratio
from datamodules.catalogue import dataset_named
from datamodules.gestures.skeletons import GestureDataModule
from handlab.methods.dsf.network import DSFNetwork
from handlab.training.configs import as_arguments
from handlab.training.trainer import run_trainer

_DENSE, _OTHER = "at least 2", "at least 1"
_RANDOM = {"model.backbone_weights": "random"}
_NEW = {"model.weights": None}
_POSES = {"model.synthesis.poses": 1000}
# The networks have the papers' sizes. A CPU gets smaller batches than theirs, so that a step takes about a second.
METHODS: dict[str, tuple[str, str | None, int, str, dict[str, Any]]] = {
    "DSF pre-training": ("dsf/pretrain", None, 16, _DENSE, _POSES),
    "DSF fine-tuning": ("dsf/finetune", "nyu", 8, _DENSE, _POSES),
    "DSF's translator": ("dsf/translator", "nyu", 1, _DENSE, _POSES),
    "AWR": ("dsf/awr", "nyu", 16, _DENSE, {}),
    "Depth GAN": ("depth-gan/joint", "nyu", 8, _DENSE, _NEW | {"model.style_transfer.weights": "random"}),
    "DG-STA": ("gesture/dgsta", "shrec", 32, _OTHER, {}),
    "Streams": ("gesture/streams", "shrec", 64, _OTHER, {}),
    "CPM": ("nsrm/cpm", "panoptic", 2, _DENSE, _RANDOM),
    "NSRM": ("nsrm/nsrm", "panoptic", 2, _DENSE, _RANDOM),
    "Improved NSRM": ("nsrm/improved", "panoptic", 8, _DENSE, _RANDOM),
    "DPN": ("dpn/dpn", "panoptic", 2, _OTHER, _RANDOM),
    "TriPose-Net, 2D": ("tripose/pretrain", "mpii", 8, _DENSE, _RANDOM),
    "TriPose-Net, 3D": ("tripose/train", "humaneva", 8, _DENSE, _NEW | _RANDOM),
}
_MORE = 1 if DEVICE == "cpu" else 12  # one epoch must fill every step
_SIMULATED = {
    "nyu": {"frames": 176 * _MORE, "test_frames": 1},
    "shrec": {"frames": 100},
    "panoptic": {"frames": 112 * _MORE},
    "mpii": {"frames": 96 * _MORE, "test_frames": 1},
    "humaneva": {"frames": 6 * _MORE, "test_frames": 1},
}
_WARM_UP, _TIMED = 3, 5
# Both baselines are in float32 with the channels first. The second keeps our fused optimiser and our allocator.
_SIDES = _OURS, _PLAIN, _FLOAT32 = range(3)
_turns: Any = None  # a barrier between the sides' processes


class Stopwatch(Callback):
    """Times each step, and then lets the other sides take one. It undoes what a baseline must not have."""

    def __init__(self, side: int) -> None:
        self.side, self.waits, self.steps, self._resumed = side, [], [], perf_counter()

    def setup(self, trainer: Any, module: nn.Module, stage: str) -> None:
        if isinstance(data := trainer.datamodule, GestureDataModule):  # simulating enough of them would take minutes
            data.samples("train")[:] = data.samples("train") * 100

    def on_fit_start(self, trainer: Any, module: nn.Module) -> None:
        for optimiser in trainer.optimizers if self.side == _PLAIN else ():
            optimiser.param_groups[0]["fused"] = None
        for layer in module.modules():
            if self.side != _OURS and isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                layer.to(memory_format=torch.contiguous_format)
                layer.register_forward_pre_hook(
                    lambda _, inputs: (
                        inputs[0].clone(memory_format=torch.contiguous_format) if inputs[0].stride(1) == 1 else None
                    )
                )

    def on_train_batch_start(self, *_: Any) -> None:
        self.waits.append(perf_counter() - self._resumed)

    def on_train_batch_end(self, *_: Any) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.steps.append(perf_counter() - self._resumed)
        _pass_turns(len(_SIDES))
        self._resumed = perf_counter()


def measure(*names: str) -> Iterator[Ratio]:
    """The sides take turns step by step, so a drift in the machine's speed reaches them all."""
    context = get_context("spawn")
    with TemporaryDirectory() as folder, ExitStack() as stack:
        shared = context.Barrier(len(_SIDES)), folder
        processes = [stack.enter_context(ProcessPoolExecutor(1, context, _join, shared)) for _ in _SIDES]
        for name in names or METHODS:
            (config, _, batch, target, _), settings = METHODS[name], settings_of(name, Path(folder))
            runs = [process.submit(_timed, config, settings, side) for side, process in enumerate(processes)]
            (ours, waits), (plain, _), (float32, _) = (run.result() for run in runs)
            over_plain, over_float32 = (median(map(truediv, theirs, ours)) for theirs in (plain, float32))
            title = f"Training step of {name}{f', batch {batch}' * (DEVICE == 'cpu')}"
            times = f"{1000 * median(plain):.0f} ms against {1000 * median(ours):.0f}"
            baseline = f"plain eager float32, {DEVICE} ({times}, {sum(waits) / sum(ours):.0%} of it waiting for data)"
            yield Ratio(title, over_plain, target, baseline)
            yield Ratio(title, over_float32, "none", "float32 with our optimiser and allocator")


def _join(turns: Any, folder: str) -> None:
    global _turns
    _turns, os.environ["HANDLAB_CACHE"] = turns, folder


def _pass_turns(count: int) -> None:
    for _ in range(count):
        _turns.wait()


def settings_of(name: str, folder: Path) -> dict[str, Any]:
    config, dataset, batch, _, changes = METHODS[name]
    settings = changes | {
        "trainer.max_steps": -1,
        "trainer.max_epochs": 1,
        "trainer.limit_train_batches": _WARM_UP + _TIMED,
        "trainer.limit_val_batches": 0,
        "trainer.enable_progress_bar": False,
        "trainer.enable_checkpointing": False,
        "trainer.default_root_dir": str(folder),
        "trainer.devices": 1,
    }
    if DEVICE == "cpu":
        settings["data.batch_size"] = batch
    if config == "dsf/finetune":  # which refuses to start from nothing
        DSFNetwork().stored().write(weights := folder / "dsf.safetensors")
        settings["model.weights"] = str(weights)
    if dataset:
        settings["data.root"] = str(root := folder / dataset)
        if not root.exists():
            dataset_named(dataset).simulate(root, **_SIMULATED[dataset])
    return settings


def _timed(config: str, settings: dict[str, Any], side: int) -> tuple[list[float], list[float]]:
    """The seconds of each step, and those of them that went on its data."""
    callbacks = {"trainer.callbacks": [{"class_path": f"{__name__}.Stopwatch", "init_args": {"side": side}}]}
    settings = settings | callbacks | ({} if side == _OURS else {"trainer.precision": "32-true"})
    try:
        _pass_turns(side)
        with patch("handlab.training.trainer.reuse_freed_memory") if side == _PLAIN else nullcontext():
            command = run_trainer(["fit", f"--config=experiments/{config}.yaml", *as_arguments(settings)])
        _pass_turns(len(_SIDES) - 1 - side)
    except BaseException:
        _turns.abort()
        raise
    watch = next(callback for callback in command.trainer.callbacks if isinstance(callback, Stopwatch))
    return watch.steps[_WARM_UP:], watch.waits[_WARM_UP:]
