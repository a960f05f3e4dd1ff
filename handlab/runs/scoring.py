"""Scores a file of predictions against a file of truths."""

from pathlib import Path
from typing import Any, Literal, get_args

from datamodules.result_files import BENCHMARKS, read_result_file
from handlab.errors import InputError
from handlab.metrics.joints import AJE, SuccessKind, SuccessRate
from handlab.sensing.cameras import as_camera

THRESHOLDS_MM = tuple(range(5, 85, 5))
_FARTHEST_MM = 150.0  # between the middles of two hands; any crop's centre is nearer


def score_files(
    predictions: Path,
    truth: Path,
    dataset: str,
    joints: Literal["standard", "dsf"] = "standard",
    camera: str | None = None,
) -> dict[str, Any]:
    skeleton = getattr(BENCHMARKS[dataset], joints)
    predicted, true = (
        read_result_file(path, dataset, skeleton, as_camera(camera or dataset)) for path in (predictions, truth)
    )
    if len(predicted) != len(true):
        raise InputError(
            f"{predictions} has {len(predicted)} frames and {truth} has {len(true)}. "
            "Rows are paired in order, so both must list the same frames."
        )
    if (apart_mm := float((predicted - true).mean(1).norm(dim=1).median())) > _FARTHEST_MM:
        raise InputError(
            f"The hands in {predictions} are typically {apart_mm:.0f} mm from those in {truth}, so the two are not of "
            "the same frames in the same coordinates. Both must hold u, v, d, in the dataset's order."
        )
    per_joint = AJE(per_joint=True)(predicted, true)
    rates = {kind: SuccessRate(THRESHOLDS_MM, kind)(predicted, true).tolist() for kind in get_args(SuccessKind)}
    return {
        "dataset": dataset,
        "frames": len(true),
        "joints": list(skeleton.joints),
        "aje_mm": float(per_joint.mean()),
        "per_joint_mm": per_joint.tolist(),
        "success_rate": {kind: dict(zip(map(str, THRESHOLDS_MM), rates[kind], strict=True)) for kind in rates},
    }
