"""Errors of 3D joints, with no alignment."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import torch
from torch import Tensor

from handlab.metrics.per_frame import PerFrameMetric

SuccessKind = Literal["max_frame", "mean_frame", "joint"]


def joint_errors(predicted_xyz_mm: Tensor, true_xyz_mm: Tensor) -> Tensor:
    """(B, K) distances between two sets of (B, K, 3) joints: NaN with no label, and infinite with no prediction."""
    if predicted_xyz_mm.shape != true_xyz_mm.shape or true_xyz_mm.ndim != 3:
        shapes = f"{tuple(predicted_xyz_mm.shape)} and {tuple(true_xyz_mm.shape)}"
        raise ValueError(f"predicted and true joints must have one shape (B, K, 3), not {shapes}")
    errors = (predicted_xyz_mm - true_xyz_mm).norm(dim=-1)
    return errors.where(predicted_xyz_mm.isfinite().all(-1), torch.inf)


class _JointMetric(PerFrameMetric):
    has_gaps = True

    def update(self, predicted_xyz_mm: Tensor, true_xyz_mm: Tensor, sample: Tensor | None = None) -> None:
        """Add (B, K, 3) joints. Frames that share a number in `sample` count once."""
        self.record(joint_errors(predicted_xyz_mm, true_xyz_mm), sample)


class AJE(_JointMetric):
    """Average joint error in millimetres: one number, or one for each joint."""

    higher_is_better = False

    def __init__(self, per_joint: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_joint = per_joint

    def compute(self) -> Tensor:
        return self.frames().nanmean(0) if self.per_joint else self.frames().nanmean()


class SuccessRate(_JointMetric):
    """For each threshold, the percentage of errors at or below it.

    `kind` says what is counted: frames by their worst joint, frames by their mean, or single joints.
    """

    higher_is_better = True

    def __init__(
        self, thresholds_mm: Sequence[float] = (20, 40, 80), kind: SuccessKind = "max_frame", **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if kind not in get_args(SuccessKind):
            raise ValueError(f"kind must be one of {get_args(SuccessKind)}, not {kind!r}")
        self.thresholds_mm, self.kind = tuple(thresholds_mm), kind

    def compute(self) -> Tensor:
        errors = self.frames()
        worst, labelled = errors.nan_to_num().amax(1), errors[~errors.isnan()]
        counted = {"max_frame": worst, "mean_frame": errors.nanmean(1), "joint": labelled}[self.kind]
        within = torch.searchsorted(counted.sort().values, errors.new_tensor(self.thresholds_mm), right=True)
        return 100 * within.double() / len(counted)


class CAJE(PerFrameMetric):
    """Cross-view average joint error in millimetres: the mean of each view's AJE."""

    higher_is_better = False

    def update(self, predicted_xyz_mm: Tensor, true_xyz_mm: Tensor, view: Tensor, sample: Tensor | None = None) -> None:
        """Add (B, K, 3) joints seen from (B,) views. Numbers in `sample` must differ between views."""
        errors = joint_errors(predicted_xyz_mm, true_xyz_mm)
        self.record(torch.stack([view.to(errors), errors.nansum(1), (~errors.isnan()).sum(1)], dim=1), sample)

    def by_view(self) -> dict[int, Tensor]:
        views, totals, counts = self.frames().unbind(1)
        return {int(view): totals[views == view].sum() / counts[views == view].sum() for view in views.unique()}

    def compute(self) -> Tensor:
        return torch.stack(list(self.by_view().values())).mean()
