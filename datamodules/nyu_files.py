"""NYU Hand Pose on disk (Tompson et al., 2014). Its y axis points up; what leaves here points down."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from datamodules.tables import read_rows
from handlab.errors import InputError
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.frames import Depth, read_depth
from handlab.skeletons import NYU36

CAMERA = PRESETS["nyu"]
VIEWS = 3
FRAMES = {"train": 72_757, "test": 8_252}
SECOND_SUBJECT_FROM = 2_440  # row of the test split
SECOND_SUBJECT_SCALE = 5 / 6
BACKGROUND_MM = 2001
LABELS_NAME = "joint_data.mat"
Y_UP = np.array([1, -1, 1], np.float32)


def frame_name(view: int, row: int) -> str:
    return f"depth_{view + 1}_{row + 1:07d}.png"


def files_in(folder: Path) -> dict[str, Path]:
    """The folder's files by their lower-case names."""
    return {path.name.lower(): path for path in folder.glob("*")}


def frame_paths(folder: Path, views: int, rows: int) -> list[list[Path]]:
    """Each view's frames, all of which must be there."""
    files, names = files_in(folder), [[frame_name(view, row) for row in range(rows)] for view in range(views)]
    if missing := [name for view in names for name in view if name not in files]:
        raise InputError(
            f"{folder} lacks {len(missing)} frame(s), starting with {missing[0]}. Unpack NYU's archive again."
        )
    return [[files[name] for name in view] for view in names]


def read_frame(path: Path) -> tuple[Depth, Camera]:
    depth_mm = read_depth(path, depth_scale=1, camera=CAMERA)
    return depth_mm * (depth_mm < BACKGROUND_MM), CAMERA


def read_joints(folder: Path) -> NDArray[np.float32]:
    """(3, N, 36, 3) in each view's own camera frame."""
    path = folder / LABELS_NAME
    if not path.is_file():
        raise InputError(f"{path} is missing. NYU's archive has one in train/ and one in test/: unpack it again.")
    try:
        joints = loadmat(path, variable_names=["joint_xyz"])["joint_xyz"]
    except Exception as error:  # scipy raises many types for a damaged file
        raise InputError(f"{path} has no readable joint_xyz ({error}). Unpack NYU's archive again.") from error
    if joints.ndim != 4 or (joints.shape[0], *joints.shape[2:]) != (VIEWS, len(NYU36.joints), 3):
        raise InputError(f"{path}: joint_xyz has shape {joints.shape}, not (3, frames, 36, 3).")
    if not np.isfinite(joints).all():
        raise InputError(f"{path}: some joints are not finite.")
    return joints.astype(np.float32) * Y_UP


def find_centres(root: Path, split: str) -> Path | None:
    """V2V-PoseNet's file of refined centres, in the split's folder or beside it."""
    name = f"center_{split}_refined.txt"
    return next((path for path in (root / split / name, root / name) if path.is_file()), None)


def read_centres(path: Path, joints_xyz_mm: NDArray[np.float32]) -> NDArray[np.float32]:
    """(N, 3) for the first view, NaN where invalid. Its (N, 36, 3) labels serve only to catch a wrong file."""
    rows = read_rows(path, allow_invalid=True)
    if rows.shape != (len(joints_xyz_mm), 3):
        raise InputError(
            f"{path} has {len(rows)} rows of {rows.shape[1]} numbers, but the split needs {len(joints_xyz_mm)} of 3."
        )
    centres, middles = (rows * Y_UP).astype(np.float32), joints_xyz_mm.mean(1)
    x, y, z = rows.T
    from_uvd = np.stack([(x - CAMERA.cx) * z / CAMERA.fx, (y - CAMERA.cy) * z / CAMERA.fy, z], axis=1)

    def distance(candidates: np.ndarray) -> float:
        return float(np.nanmean(np.linalg.norm(candidates - middles, axis=1)))

    for mistake, reading in (("its y axis points down", rows), ("it holds pixels (u, v, d)", from_uvd)):
        if distance(reading) < distance(centres) / 2:
            raise InputError(f"{path}: {mistake}. V2V-PoseNet's file has x, y and z in millimetres, with y up.")
    if (z <= 0).any():
        raise InputError(f"{path}: a centre lies behind the camera. z must be positive.")
    return centres
