"""Hand and body pose experiments. Importing this package loads nothing heavy."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    from handlab.inference.estimator import HandEstimator, PhotoEstimator

__version__ = "0.1.0"


def load(weights: str | Path | None = None, device: str = "cpu", fast: bool = False) -> HandEstimator:
    """An estimator from a weights file, a checkpoint or a run folder; the packaged one by default.

    `fast` looks at each frame once, where the default averages four turned crops and fits the mesh to the frame.
    """
    from handlab.inference.estimator import HandEstimator

    return HandEstimator.load(weights, device, fast)


def load_rgb(weights: str | Path, device: str = "cpu") -> PhotoEstimator:
    """An estimator for colour photos, from a weights file, a checkpoint or a run folder of such a method."""
    from handlab.inference.estimator import PhotoEstimator

    return PhotoEstimator.load(weights, device)
