"""NYU Hand Pose on disk (Tompson et al., 2014). Its y axis points up; what leaves here points down."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from datamodules.binary_files import read_binary
from handlab.errors import InputError, reading
from handlab.files import on_disk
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
_FARTHEST_MM = 1e7
Y_UP = np.array([1, -1, 1], np.float32)


def frame_name(view: int, row: int) -> str:
    return f"depth_{view + 1}_{row + 1:07d}.png"


def frame_paths(folder: Path, view: int, rows: int) -> list[Path]:
    """There or not."""
    return [folder / frame_name(view, row) for row in range(rows)]


def read_frame(path: Path) -> tuple[Depth, Camera]:
    depth_mm = read_depth(path, depth_scale=1, camera=CAMERA)
    return depth_mm * (depth_mm < BACKGROUND_MM), CAMERA


def read_joints(folder: Path) -> NDArray[np.float32]:
    """(3, N, 36, 3) in each view's own camera frame."""
    if not (path := on_disk(folder / LABELS_NAME)).is_file():
        raise InputError(f"{path} is missing. NYU's archive has one in train/ and one in test/: unpack it again.")
    with reading(path):
        if (joints := read_binary(path, variable_names=["joint_xyz"]).get("joint_xyz")) is None:
            raise InputError("it has no joint_xyz, so it is not NYU's file of labels.")
        if joints.ndim != 4 or (joints.shape[0], *joints.shape[2:]) != (VIEWS, len(NYU36.joints), 3):
            raise InputError(f"joint_xyz has shape {joints.shape}, not (3, frames, 36, 3).")
        if not (np.abs(joints) < _FARTHEST_MM).all():
            raise InputError("some joints are not finite, or are kilometres away.")
    return joints.astype(np.float32) * Y_UP
