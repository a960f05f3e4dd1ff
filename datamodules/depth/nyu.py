"""NYU Hand Pose (Tompson et al., 2014): its files and its DataModule."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from datamodules.base import Count, Split
from datamodules.catalogue import NYU, is_simulated
from datamodules.depth.labelled import LabelledDataModule, Part, Recording
from datamodules.formats.binary import read_binary
from datamodules.formats.centres import read_centres
from handlab.errors import InputError, reading
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.depth import Depth, read_depth
from handlab.skeletons import NYU11, NYU14, NYU36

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
    if not (path := folder / LABELS_NAME).is_file():
        raise InputError(f"{path} is missing. NYU's archive has one in train/ and one in test/: unpack it again.")
    with reading(path):
        if (joints := read_binary(path, variable_names=["joint_xyz"]).get("joint_xyz")) is None:
            raise InputError("it has no joint_xyz, so it is not NYU's file of labels.")
        if joints.ndim != 4 or (joints.shape[0], *joints.shape[2:]) != (VIEWS, len(NYU36.joints), 3):
            raise InputError(f"joint_xyz has shape {joints.shape}, not (3, frames, 36, 3).")
        if not (np.abs(joints) < _FARTHEST_MM).all():
            raise InputError("some joints are not finite, or are kilometres away.")
    return joints.astype(np.float32) * Y_UP


class NYUDataModule(LabelledDataModule):
    """Trains on NYU's first view and tests on up to three.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/nyu`, else `data/nyu`, by default.
        joints: The usual 14, or DSF's 11, which leave out the wrist and the palm.
        test_views: How many of the views to test on, from the first.
        cube_mm: Side of the crop's cube. The second test subject's is five sixths of it.
    """

    usual_training_size = 72_757
    dataset, labelled, read_frame = NYU, NYU36, staticmethod(read_frame)

    def __init__(
        self,
        root: str | None = None,
        joints: Literal[14, 11] = 14,
        test_views: Literal[1, 2, 3] = 3,
        cube_mm: float = 250.0,
        **kwargs: Any,
    ) -> None:
        self.skeleton, self.test_views, self.cube_mm = {14: NYU14, 11: NYU11}[joints], test_views, cube_mm
        super().__init__(root, **kwargs)

    def recordings(self, part: Part) -> list[Recording]:
        joints = read_joints(self.root / part)
        cubes_mm = np.full(joints.shape[1], self.cube_mm, np.float32)
        if part == "test":
            cubes_mm[SECOND_SUBJECT_FROM:] *= SECOND_SUBJECT_SCALE
        centres = self._centres(part, joints[0])
        count = self.test_views if part == "test" else 1
        views = [frame_paths(self.root / part, view, len(cubes_mm)) for view in range(count)]
        return [
            Recording(f"{part} view {view + 1}", paths, joints[view], cubes_mm, None if view else centres, view)
            for view, paths in enumerate(views)
        ]

    def centres_file(self, part: Part) -> Path | None:
        return self.published(f"center_{part}_refined.txt", self.root / part)

    def _centres(self, part: Part, joints: NDArray[np.float32]) -> NDArray[np.float32] | None:
        return read_centres(path, joints, CAMERA, y_up=True) if (path := self.centres_file(part)) else None

    def split_name(self, split: Split) -> str:
        return (
            f"{split}, views 1 to {self.test_views}" if split == "test" and self.test_views > 1 else f"{split}, view 1"
        )

    def inventory(self) -> list[Count]:
        """Against the published sizes, and even where the labels are missing."""
        counts = []
        parts: dict[Part, int] = {"train": 1, "test": VIEWS}
        for part, views in parts.items():
            has_labels = (self.root / part / LABELS_NAME).is_file()
            joints = read_joints(self.root / part)[0] if has_labels else np.empty((0, 36, 3), np.float32)
            expected = len(joints) if has_labels and is_simulated(self.root) else FRAMES[part]
            counts.append(Count(f"{part} labels", len(joints), expected, [] if has_labels else [LABELS_NAME]))
            for view in range(views):
                paths = frame_paths(self.root / part, view, expected)
                missing = [path.name for path in paths if not path.is_file()]
                counts.append(Count(f"{part} frames, view {view + 1}", expected - len(missing), expected, missing))
            centres = self._centres(part, joints) if has_labels else None
            counts.append(Count(f"{part} published centres (optional)", 0 if centres is None else len(centres)))
        return counts
