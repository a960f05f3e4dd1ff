"""A labelled recording in NYU's format."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import roma
import torch
from PIL import Image
from scipy.io import savemat
from torch import Tensor

from datamodules.depth import nyu
from datamodules.depth.nyu import CAMERA, VIEWS
from datamodules.simulate.output import simulated_folder
from datamodules.simulate.person import Person
from datamodules.simulate.sensor import Sensor
from handlab.geometry import project, render_depth
from handlab.geometry.rng import Rng
from handlab.progress import with_progress
from handlab.sensing.depth import Depth
from handlab.skeletons import NYU36

_VIEW_DEGREES = (0.0, 45.0, -45.0)
_PIVOT_MM = (-90.0, 0.0, 760.0)
_FRAMES_AT_ONCE = 16


def simulate_nyu(root: Path, frames: int = 2000, test_frames: int = 300, seed: int = 0) -> None:
    """Write labels for three views of both splits, and the frames that the benchmarks read.

    Those are the first view of the training split and all three of the test split.
    """
    with simulated_folder(root, dataset="nyu", train=frames, test=test_frames, seed=seed) as folder:
        _write_split(folder / "train", frames, views=1, keys=(seed, 0))
        _write_split(folder / "test", test_frames, views=VIEWS, keys=(seed, 1))


def _write_split(folder: Path, count: int, views: int, keys: tuple[int, int]) -> None:
    folder.mkdir()
    person, intrinsics = Person(count, Rng(*keys)), torch.tensor(CAMERA.intrinsics)
    second_subject = (torch.arange(count) >= nyu.SECOND_SUBJECT_FROM) & (folder.name == "test")
    scales = torch.where(second_subject, nyu.SECOND_SUBJECT_SCALE, 1.0)
    joints_xyz = torch.empty(VIEWS, count, len(NYU36.joints), 3)

    def write_frame(view: int, row: int, true_mm: Depth) -> None:
        depth_mm = Sensor().measure(true_mm, CAMERA, np.random.default_rng([*keys, view, row]))
        _write_packed(folder / nyu.frame_name(view, row), depth_mm)

    with ThreadPoolExecutor() as pool:
        for rows in with_progress(
            torch.arange(count).split(_FRAMES_AT_ONCE), f"Simulating {count} {folder.name} frames"
        ):
            vertices, faces, joints = person.perform(rows, scales[rows])
            for view in range(VIEWS):
                joints_xyz[view, rows] = torch.from_numpy(NYU36.from_hand21()) @ _seen_from(view, joints)
            for view in range(views):
                depths = render_depth(_seen_from(view, vertices), faces, intrinsics, (480, 640)).numpy()
                list(pool.map(write_frame, [view] * len(rows), rows.tolist(), depths))
    labels = {
        "joint_xyz": joints_xyz.numpy() * nyu.Y_UP,
        "joint_uvd": project(joints_xyz, intrinsics).numpy(),
    }
    savemat(folder / nyu.LABELS_NAME, {name: array.astype(np.float64) for name, array in labels.items()})


def _seen_from(view: int, points: Tensor) -> Tensor:
    pivot = torch.tensor(_PIVOT_MM)
    return (points - pivot) @ roma.euler_to_rotmat("y", [_VIEW_DEGREES[view]], degrees=True).T + pivot


def _write_packed(path: Path, depth_mm: Depth) -> None:
    empty = (depth_mm == 0) | (depth_mm > nyu.BACKGROUND_MM)
    green, blue = np.divmod(np.where(empty, nyu.BACKGROUND_MM, depth_mm).astype(np.uint16), 256)
    Image.fromarray(np.stack([np.zeros_like(green), green, blue], axis=-1).astype(np.uint8)).save(
        path, compress_level=1
    )
