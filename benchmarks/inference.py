"""The same network through ONNX Runtime and eager torch, and the same frames through the command line and Python."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image

import handlab
from benchmarks.interfaces import onnx_runner, predict_seconds
from benchmarks.scenes import TEST_SEED, Scene, from_anywhere, sequence
from benchmarks.timing import Ratio, median_seconds
from datamodules.depth.nyu import CAMERA
from handlab.export.graphs import FrameToJoints
from handlab.export.onnx_file import export_onnx
from handlab.inference.networks import load_network
from handlab.methods.dsf.network import DSFNetwork

_SCORED, _RECORDED, _LAPS = 200, 60, 10


def measure() -> Iterator[Ratio]:
    scenes, weights = list(from_anywhere(_SCORED, TEST_SEED)), os.environ.get("HANDLAB_PAPER_WEIGHTS")
    with TemporaryDirectory() as folder:
        paper = load_network(weights) if weights else DSFNetwork().eval()
        yield from _exported("the paper's DSF", paper, scenes if weights else scenes[:1], "at least 2", Path(folder))
        yield from _exported("the packaged network", load_network(None), scenes, "none", Path(folder))
        yield _command_line(Path(folder))


def _exported(name: str, network: DSFNetwork, scenes: list[Scene], target: str, folder: Path) -> Iterator[Ratio]:
    """Errors are shown for trained weights. Crops are centred on the true joints."""
    graph, fed = FrameToJoints(network).requires_grad_(False), [_inputs(*scene) for scene in scenes]
    runs = [lambda inputs: graph(*map(torch.from_numpy, inputs.values()))[0].numpy()]
    for int8 in (False, True):
        export_onnx(network, path := folder / f"{int8}.onnx", int8)
        runs.append(onnx_runner(path))
    errors = [
        np.mean([np.linalg.norm(run(x) - true, axis=2) for x, (_, true) in zip(fed, scenes, strict=True)])
        for run in runs
    ]
    # One after the other, because each library's threads spin for a while when it is done.
    eager, *ours = (1000 * median_seconds(lambda run=run: run(fed[0]), repeats=30)[0] for run in runs)
    for kind, milliseconds, error, aim in zip(("float32", "int8"), ours, errors[1:], ("none", target), strict=True):
        accuracy = f" ({error:.2f} mm against {errors[0]:.2f})" * (len(scenes) > 1)
        baseline = f"eager float32, batch 1 ({eager:.1f} ms against {milliseconds:.1f})"
        yield Ratio(f"ONNX in {kind}, {name}{accuracy}", eager / milliseconds, aim, baseline)


def _inputs(depth_mm: np.ndarray, true_xyz_mm: np.ndarray) -> dict[str, np.ndarray]:
    values = (np.float32([depth_mm]), np.float32([CAMERA.intrinsics]), true_xyz_mm.mean(0)[None], np.array([False]))
    return dict(zip(FrameToJoints.inputs, values, strict=True))


def _command_line(folder: Path) -> Ratio:
    """A sequence played to and fro, less the time of a command on one frame."""
    frames = [frame for frame, _ in sequence(_RECORDED, TEST_SEED)]
    played = (frames + frames[::-1]) * (_LAPS // 2)
    (folder / "frames").mkdir()
    for number, frame in enumerate(played):
        Image.fromarray(frame).save(folder / f"frames/{number}.png", compress_level=1)
    one, whole = (
        predict_seconds(folder / source, "--camera", "nyu", "--fast") for source in ("frames/0.png", "frames")
    )
    estimator = handlab.load(fast=True)
    (python,) = median_seconds(lambda: list(map(estimator.tracker("nyu", measure_fit=True), played)), repeats=1)
    ours, theirs = (1000 * seconds / len(played) for seconds in (whole - one, python))
    baseline = f"the tracker on arrays ({theirs:.1f} ms a frame against {ours:.1f}, after {one:.1f} s for the first)"
    return Ratio(f"`handlab predict --fast` on {len(played)} PNG files", theirs / ours, "none", baseline)
