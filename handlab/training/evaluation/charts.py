"""A test's curves as plain data."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.metrics.depth_scores import THRESHOLDS_MM
from handlab.metrics.joints import SuccessKind, SuccessRate, joint_errors
from handlab.skeletons import Skeleton

Chart = dict[str, Any]
_CURVE_MM = list(range(0, 81, 2))
_CURVES: dict[SuccessKind, str] = {"max_frame": "Success by a frame's worst joint", "joint": "PCK by single joints"}
_PALM_JOINTS = ("wrist", "index_mcp", "middle_mcp", "pinky_mcp")
_BIN_DEGREES = 10
_ANGLES = list(range(-90, 91, _BIN_DEGREES))


def charts_by_view(
    predictions: Mapping[str, Tensor], truth: Tensor, views: Tensor, skeleton: Skeleton
) -> Iterator[Chart]:
    """Each names the `scores` that are over the same frames, so that a table shows only the charts of its own."""
    first_view = ["aje_mm", *(f"success_{mm}mm" for mm in THRESHOLDS_MM)]
    groups = {"": (views == 0, first_view)}
    if views.any():
        groups = {", view 1": groups[""], ", all views": (views >= 0, ["caje_mm"])}
    for name, joints in predictions.items():
        suffix, prefix = (f", {name.upper()}", f"{name}_") if len(predictions) > 1 else ("", "")
        for view, (rows, scores) in groups.items():
            for chart in error_charts(joints[rows], truth[rows], skeleton):
                yield chart | {"title": chart["title"] + suffix + view, "scores": [f"test/{prefix}{s}" for s in scores]}


def error_charts(joints: Tensor, truth: Tensor, skeleton: Skeleton) -> Iterator[Chart]:
    """`frames` says how many frames stand behind each value, so that folds can be pooled."""
    errors = joint_errors(joints, truth)
    for kind, title in _CURVES.items():
        rates = SuccessRate(_CURVE_MM, kind, sync_on_compute=False)
        rates.update(joints, truth)
        labels = {"title": title, "kind": "line", "x_label": "threshold (mm)", "y_label": "% within it"}
        yield labels | {"x": _CURVE_MM, "y": rates.compute().tolist(), "frames": len(truth)}
    labels = {"title": "Error of each joint", "kind": "bars", "y_label": "error (mm)"}
    counted = (~errors.isnan()).sum(0).tolist()
    yield labels | {"x": list(skeleton.joints), "y": errors.nanmean(0).nan_to_num().tolist(), "frames": counted}
    for angle, degrees in palm_angles(truth, skeleton).items():
        known = ~degrees.isnan()
        bins = ((degrees[known] - _ANGLES[0]) / _BIN_DEGREES).round().long()
        counts, sums = (bins.bincount(values, len(_ANGLES)) for values in (None, errors[known].nanmean(1)))
        labels = {"title": f"Error by {angle}", "kind": "line", "x_label": f"{angle} (degrees)"}
        means = (sums / counts.clamp_min(1)).tolist()
        yield labels | {"y_label": "error (mm)", "x": _ANGLES, "y": means, "frames": counts.tolist()}


def palm_angles(joints_xyz_mm: Tensor, skeleton: Skeleton) -> dict[str, Tensor]:
    """Degrees by which the thumb's side (yaw) and the fingers (pitch) lean to the camera. Empty with no palm joints."""
    if not set(_PALM_JOINTS) <= set(skeleton.joints):
        return {}
    wrist, index, middle, pinky = joints_xyz_mm[:, skeleton.indices(_PALM_JOINTS)].unbind(1)
    along = F.normalize(middle - wrist)
    across = F.normalize(index - pinky - torch.linalg.vecdot(index - pinky, along)[:, None] * along)
    return {name: (-axis[:, 2]).clamp(-1, 1).asin().rad2deg() for name, axis in (("yaw", across), ("pitch", along))}
