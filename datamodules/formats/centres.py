"""V2V-PoseNet's refined hand centres (Moon et al., 2018), which the benchmarks' published results crop around."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from datamodules.formats.tables import read_rows
from handlab.errors import InputError
from handlab.sensing.cameras import Camera

_FARTHEST_FROM_HAND_MM = 100.0


def read_centres(path: Path, joints_xyz_mm: NDArray[np.float32], camera: Camera, y_up: bool) -> NDArray[np.float32]:
    """(N, 3) with y down, and NaN where invalid. The (N, K, 3) labels serve only to catch a wrong file."""
    rows = read_rows(path, allow_invalid=True)
    if rows.shape != (len(joints_xyz_mm), 3):
        raise InputError(
            f"{path} has {len(rows)} rows of {rows.shape[1]} numbers, but the split needs {len(joints_xyz_mm)} of 3."
        )
    centres, middles = rows * (1, -1 if y_up else 1, 1), joints_xyz_mm.mean(1)
    x, y, z = rows.T
    from_uvd = np.stack([(x - camera.cx) * z / camera.fx, (y - camera.cy) * z / camera.fy, z], axis=1)

    def distance(candidates: np.ndarray) -> float:
        return float(np.nanmean(np.linalg.norm(candidates - middles, axis=1)))

    direction, opposite = ("up", "down") if y_up else ("down", "up")
    mistakes = {
        "a centre lies behind the camera": (z <= 0).any(),
        f"its y axis points {opposite}": distance(centres * (1, -1, 1)) < distance(centres) / 2,
        "its x axis is mirrored": distance(centres * (-1, 1, 1)) < distance(centres) / 2,
        "it holds pixels (u, v, d)": distance(from_uvd) < distance(centres) / 2,
        "its centres are far from these frames' hands": distance(centres) > _FARTHEST_FROM_HAND_MM,
    }
    for mistake, is_made in mistakes.items():
        if is_made:
            raise InputError(
                f"{path}: {mistake}. V2V-PoseNet's file has x, y and z in mm, with y {direction} and z positive."
            )
    return centres.astype(np.float32)
