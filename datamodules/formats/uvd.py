"""The field's text format for truths and predictions: one row per frame, with u, v and d for each joint."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from natsort import natsorted
from torch import Tensor

from datamodules.formats.tables import read_heading, read_rows
from handlab.errors import InputError, naming
from handlab.geometry import back_project, project
from handlab.outputs.atomic import replacing
from handlab.sensing.cameras import PRESETS, Camera
from handlab.skeletons import ICVL16, MSRA20, MSRA21, NYU11, NYU14, Skeleton

_AXES = {"u": 0, "x": 0, "v": 1, "y": 1, "d": 2, "z": 2, "depth": 2}
_DISTANCES_MM = (150.0, 2500.0)
_LARGEST_SHARE, _MOST_OUTSIDE = 2.0, 0.1
_FAR_STEADIER = 0.9


class Benchmark(NamedTuple):
    """The joints that a dataset is usually scored on, and those that DSF scores.

    Attributes:
        mirrored: Its DataModule mirrors the frames, so joints are mirrored back for its files.
    """

    standard: Skeleton
    dsf: Skeleton
    mirrored: bool = False


BENCHMARKS = {
    "nyu": Benchmark(NYU14, NYU11),
    "icvl": Benchmark(ICVL16, ICVL16, mirrored=True),
    "msra": Benchmark(MSRA21, MSRA20),
}


def read_result_file(path: Path, dataset: str, scored: Skeleton, camera: Camera) -> Tensor:
    """(N, K, 3) xyz of the scored joints, from a file that has either those or the standard ones."""
    rows, standard = read_rows(path), BENCHMARKS[dataset].standard
    stored = {3 * len(skeleton.joints): skeleton for skeleton in (standard, scored)}.get(rows.shape[1])
    if stored is None:
        raise InputError(
            f"{path} has {rows.shape[1]} numbers a row, but {dataset} needs {3 * len(standard.joints)}: "
            f"u, v and d for each of {len(standard.joints)} joints. Check --dataset and --joints."
        )
    with naming(path):
        joints_uvd = torch.from_numpy(rows)[:, _columns(read_heading(path, rows.shape[1]), stored)]
        if mistake := _mistake(joints_uvd, stored, camera):
            raise InputError(f"{mistake}. Convert it to u, v, d: pixel columns, rows, and depths in millimetres.")
    return back_project(joints_uvd[:, stored.indices(scored.joints)], _intrinsics(camera))


def _columns(heading: list[str], skeleton: Skeleton) -> Tensor:
    """(K, 3) which column has each joint's u, v and d. A heading that names the axes or the joints is obeyed."""
    columns: dict[str, dict[str, int]] = {}
    for column, cell in enumerate(heading):
        words = re.findall(r"[a-z]+|\d+", cell.lower())
        if axis := next((word for word in reversed(words) if word in _AXES), None):
            joint = "_".join(word for word in words if word not in (axis, "mm", "px"))
            columns.setdefault(joint, {})[axis] = column
    if not columns or sum(map(len, columns.values())) < len(heading):
        return torch.arange(3 * len(skeleton.joints)).view(-1, 3)
    if all(axes.keys() == {"x", "y", "z"} for axes in columns.values()):
        raise InputError("its heading says x, y and z. Convert it to u, v, d, or if it holds those, name them so.")
    if any(sorted(_AXES[axis] for axis in axes) != [0, 1, 2] for axes in columns.values()):
        raise InputError("its heading does not give each joint one u, one v and one d.")
    joints = list(skeleton.joints) if columns.keys() == set(skeleton.joints) else list(columns)
    if len({re.sub(r"\d+", "", joint) for joint in joints}) == 1:  # numbered, and perhaps sorted as text
        joints = natsorted(joints)
    return torch.tensor(
        [[columns[joint][axis] for axis in sorted(columns[joint], key=_AXES.__getitem__)] for joint in joints]
    )


def _mistake(joints_uvd: Tensor, skeleton: Skeleton, camera: Camera) -> str | None:
    pixels, distance_mm = joints_uvd[..., :2], float(joints_uvd[..., 2].median())
    if not _DISTANCES_MM[0] < distance_mm < _DISTANCES_MM[1]:
        return f"its depths are about {distance_mm:.3g}, which is no hand's distance in millimetres"
    if pixels.abs().median() < _LARGEST_SHARE:
        return "its columns and rows are shares of the frame, or are in metres"
    if (pixels < 0).any(-1).double().mean() > _MOST_OUTSIDE:
        return "many of its joints would lie outside the frame, so it seems to hold x, y and z"
    as_uvd, as_xyz = (
        _bone_spread(xyz, skeleton) for xyz in (back_project(joints_uvd, _intrinsics(camera)), joints_uvd)
    )
    if as_xyz < min(_FAR_STEADIER, 1 - 2 / len(joints_uvd) ** 0.5) * as_uvd:  # a few frames can differ by chance
        return "its bones keep their lengths only if it holds x, y and z"
    return None


def _bone_spread(joints_xyz: Tensor, skeleton: Skeleton) -> float:
    """How much the bones' lengths vary from frame to frame, as a share of them."""
    parents, children = map(list, zip(*skeleton.bone_indices, strict=True))
    lengths = (joints_xyz[:, children] - joints_xyz[:, parents]).norm(dim=-1)
    return float((lengths.std(0, correction=0) / lengths.mean(0)).mean())


def write_result_file(path: Path, dataset: str, joints_xyz_mm: Tensor) -> None:
    """From joints as its DataModule gives them."""
    as_recorded = joints_xyz_mm.double() * torch.tensor([-1 if BENCHMARKS[dataset].mirrored else 1, 1, 1])
    with replacing(path) as scratch:
        np.savetxt(scratch, project(as_recorded, _intrinsics(PRESETS[dataset])).flatten(1).numpy(), "%.4f")


def _intrinsics(camera: Camera) -> Tensor:
    return torch.tensor(camera.intrinsics, dtype=torch.float64)
