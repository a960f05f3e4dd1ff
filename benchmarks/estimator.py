"""The whole estimator in both modes: its error on the frozen simulated sensor, its speed, and its memory."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from PIL import Image
from scipy.stats import spearmanr

import handlab
from benchmarks.scenes import TEST_SEED, Scene, from_anywhere, sequence
from benchmarks.timing import Ratio, median_seconds, peak_memory_mb
from handlab.methods.dsf.network import DSFNetwork
from handlab.tracking.results import Hand

_SEQUENCE_FRAMES, _LONE_FRAMES, _SHORT_RECORDING = 150, 300, 1000
_MODES = {"default": (False, "at least 0.5"), "fast": (True, "at least 4")}


def measure() -> Iterator[Ratio]:
    sequences = [list(sequence(_SEQUENCE_FRAMES, TEST_SEED + n, degrees)) for n, degrees in enumerate((0, 45, -45))]
    lone, frames = list(from_anywhere(_LONE_FRAMES, TEST_SEED)), [frame for frame, _ in sequences[0]]
    paper, crop = DSFNetwork().eval(), torch.rand(1, 1, 128, 128)

    @torch.inference_mode()
    def bare_passes() -> None:
        """The convolutions alone: no cropping, decoding or hand model."""
        for _ in range(len(frames) // 10):
            paper.stages[0](paper.stem(crop))

    for mode, (fast, target) in _MODES.items():
        estimator = handlab.load(fast=fast)
        tracked = [
            hand
            for scenes in sequences
            for hand in map(estimator.tracker("nyu", measure_fit=True), (f for f, _ in scenes))
        ]
        followed = _accuracy(
            f"{mode}, three tracked views", tracked, [scene for scenes in sequences for scene in scenes]
        )
        anywhere = _accuracy(f"{mode}, lone frames from anywhere", estimator([frame for frame, _ in lone], "nyu"), lone)

        def track(estimator=estimator) -> None:
            list(map(estimator.tracker("nyu"), frames))

        ours, theirs = median_seconds(track, bare_passes, repeats=5)
        ours, theirs = 1000 * ours / len(frames), 1000 * theirs / (len(frames) // 10)
        name = f"Frames a second, {mode} mode ({followed:.1f} mm tracked, {anywhere:.1f} mm from anywhere)"
        yield Ratio(
            name, theirs / ours, target, f"the paper's network alone, batch 1 ({theirs:.1f} ms against {ours:.1f})"
        )
    yield _memory(frames)


def _accuracy(name: str, hands: Sequence[Hand | None], scenes: Sequence[Scene]) -> float:
    """Prints all the figures, and returns the mean error over 21 joints. Nothing but the camera is given."""
    found = [(hand, true) for hand, (_, true) in zip(hands, scenes, strict=True) if hand]
    errors = np.array([np.linalg.norm(hand.joints_xyz_mm - true, axis=1) for hand, true in found])
    fits, confidence = ([getattr(hand, score) for hand, _ in found] for score in ("fit_mm", "confidence"))
    by_fit = [f"{errors[rows].mean():.1f}" for rows in np.array_split(np.argsort(fits), 4)]
    mirrored = sum(hand.side != "right" for hand, _ in found)
    print(
        f"{name}: {len(found)} of {len(scenes)} found, {mirrored} on the wrong side; error {errors.mean():.2f} mm, "
        f"median frame {np.median(errors.mean(1)):.2f}; by quarter of fit_mm {', '.join(by_fit)}; "
        f"rank correlation with fit_mm {spearmanr(fits, errors.mean(1)).statistic:.2f}, "
        f"with confidence {spearmanr(np.ravel(confidence), errors.ravel()).statistic:.2f}"
    )
    return float(errors.mean())


def _memory(frames: Sequence[np.ndarray]) -> Ratio:
    """`handlab predict --fast` with overlays, on the sequence played to and fro at half its resolution."""
    peaks_mb, order = [], [*range(len(frames)), *reversed(range(len(frames)))]
    with TemporaryDirectory() as folder:
        for row, frame in enumerate(frames):
            Image.fromarray(frame[::2, ::2]).save(f"{folder}/{row}.png")
        for count in (_SHORT_RECORDING, 10 * _SHORT_RECORDING):
            (recording := Path(folder, f"recording-{count}")).mkdir()
            for row in range(count):
                (recording / f"{row}.png").hardlink_to(f"{folder}/{order[row % len(order)]}.png")
            options = ["--camera", "294,293.5,160,120", "--fast", "--out", f"{recording}-out"]
            peaks_mb.append(peak_memory_mb(sys.executable, "-m", "handlab", "predict", str(recording), *options))
    short, long = peaks_mb
    name, baseline = f"Peak memory to predict {10 * _SHORT_RECORDING:,} frames", f"{_SHORT_RECORDING:,} frames"
    return Ratio(name, long / short, "at most 1.2", f"{baseline} ({long:.0f} MB against {short:.0f})")
