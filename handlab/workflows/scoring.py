"""Scores predictions against truths: two tables of joints, or two files in a benchmark's text format."""

from itertools import compress
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from datamodules.formats.joint_tables import read_joint_table
from datamodules.formats.uvd import BENCHMARKS, read_result_file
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
    if (apart_mm := _apart_mm(predicted, true)) > _FARTHEST_MM:
        raise InputError(
            f"The hands in {predictions} are typically {apart_mm:.0f} mm from those in {truth}, so the two are not of "
            "the same frames in the same coordinates. Both must hold u, v, d, in the dataset's order."
        )
    return {"dataset": dataset} | _scores(predicted, true, skeleton.joints)


def score_tables(predictions: Path, truth: Path) -> dict[str, Any]:
    """Over the frames and joints that both have. What the truth has and the predictions lack is counted."""
    found, labels = read_joint_table(predictions), read_joint_table(truth)
    joints = tuple(joint for joint in labels.skeleton.joints if joint in found.skeleton.joints)
    rows = {frame.casefold(): row for row, frame in enumerate(found.frames)}
    rows |= {frame: row for row, frame in enumerate(found.frames)}
    paired = torch.tensor([rows.get(frame, rows.get(frame.casefold(), -1)) for frame in labels.frames])
    predicted = torch.from_numpy(found.joints_xyz_mm[:, found.skeleton.indices(joints)])[paired]
    predicted[paired < 0] = torch.nan
    true = torch.from_numpy(labels.joints_xyz_mm[:, labels.skeleton.indices(joints)])
    both = ~(predicted + true).isnan()[..., 0]
    if not both.any():
        raise InputError(
            f"{predictions} and {truth} have no frame and joint in common. They start with "
            + " and with ".join(f"{table.frames[0]}, {table.skeleton.joints[0]}" for table in (found, labels))
            + "."
        )
    frames, scored = both.any(1), both.any(0)
    predicted, true = predicted.nan_to_num(), true.where(both[..., None], torch.nan)
    predicted, true = predicted[frames][:, scored], true[frames][:, scored]
    if (apart_mm := _apart_mm(predicted, true)) > _FARTHEST_MM:
        raise InputError(
            f"The hands in {predictions} are typically {apart_mm:.0f} mm from those in {truth}. Both must be "
            "millimetres from the same camera, with x to the right, y down and z ahead."
        )
    joints = tuple(compress(joints, scored))
    return {
        "dataset": truth.name,
        "frames_not_predicted": int((~frames).sum()),
        "joints_not_predicted": [joint for joint in labels.skeleton.joints if joint not in joints],
        "labels": int((~np.isnan(labels.joints_xyz_mm[..., 0])).sum()),
        "labels_scored": int(both.sum()),
    } | _scores(predicted, true, joints)


def _apart_mm(predicted: Tensor, true: Tensor) -> float:
    return float((predicted - true).nanmean(1).norm(dim=1).median())


def _scores(predicted: Tensor, true: Tensor, joints: tuple[str, ...]) -> dict[str, Any]:
    rates = {kind: SuccessRate(THRESHOLDS_MM, kind)(predicted, true).tolist() for kind in get_args(SuccessKind)}
    return {
        "frames": len(true),
        "joints": list(joints),
        "aje_mm": float(AJE()(predicted, true)),
        "per_joint_mm": AJE(per_joint=True)(predicted, true).tolist(),
        "success_rate": {kind: dict(zip(map(str, THRESHOLDS_MM), rates[kind], strict=True)) for kind in rates},
    }
