"""BigHand2.2M and its HANDS 2017 part (Yuan et al., 2017). Joints leave here in `HAND21`'s order."""

from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from datamodules.base import Split
from datamodules.catalogue import BIGHAND
from datamodules.depth.labelled import LabelledDataModule, Part, Recording
from datamodules.formats.tables import as_joints, read_named_rows, read_rows
from handlab.errors import InputError
from handlab.files import matching
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.depth import Depth, read_depth
from handlab.skeletons import HAND21

CAMERA = PRESETS["bighand"]
LABELS_NAME = "Training_Annotation.txt"
# The files have the wrist, the five digits' bases, and then each digit's other three joints.
TO_HAND21 = [0, *(joint for digit in range(5) for joint in (1 + digit, *range(6 + 3 * digit, 9 + 3 * digit)))]


def read_frame(path: Path) -> tuple[Depth, Camera]:
    return read_depth(path, depth_scale=1, camera=CAMERA), CAMERA


class BigHandDataModule(LabelledDataModule):
    """The official test frames have no public labels, so the last of the labelled frames stand in for them.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/bighand`, else `data/bighand`, by default.
        cube_mm: Side of the crop's cube.
        test_share: How much of the end to test on and not to train on.
    """

    usual_training_size = 957_000
    dataset, labelled, skeleton, read_frame = BIGHAND, HAND21, HAND21, staticmethod(read_frame)

    def __init__(
        self, root: str | None = None, cube_mm: float = 250.0, test_share: float = 0.01, **kwargs: Any
    ) -> None:
        if not 0 < test_share < 1:
            raise InputError(f"test_share is a share between 0 and 1, not {test_share}.")
        self.cube_mm, self.test_share = cube_mm, test_share
        super().__init__(root, **kwargs)

    @cached_property
    def _frames(self) -> tuple[list[Path], NDArray[np.float32]]:
        whole = natsorted(p for p in matching(self.root, "full_annotation/Subject_*/*.txt") if not _is_readme(p))
        if whole:
            names, joints = zip(*map(self._read_range, whole), strict=True)
            return [path for paths in names for path in paths], np.concatenate(joints)
        path = next(matching(self.root, LABELS_NAME), self.root / "training" / LABELS_NAME)
        listed, rows = read_named_rows(path)
        return [path.parent / "images" / PurePosixPath(name).name for name in listed], _joints(path, rows)

    def _read_range(self, path: Path) -> tuple[list[Path], NDArray[np.float32]]:
        """`Subject_1/1 75_loc_shift....txt` labels `Subject_1/1 75/`. Each row starts with its image's number."""
        folder, rows = self.root / path.parent.name / path.stem.partition("_")[0], read_rows(path)
        if rows.shape[1] != 1 + 3 * len(HAND21.joints) or (rows[:, 0] % 1).any():
            raise InputError(f"{path} must have an image's number and then 63 coordinates in each row.")
        return [folder / f"image_D{number:08.0f}.png" for number in rows[:, 0].tolist()], _joints(path, rows[:, 1:])

    def recordings(self, part: Part) -> list[Recording]:
        paths, joints = self._frames
        cut = int(len(paths) * (1 - self.test_share))
        rows = slice(cut, None) if part == "test" else slice(cut)
        return [Recording(part, paths[rows], joints[rows])]

    def split_name(self, split: Split) -> str:
        return f"{split}, where the last {self.test_share:.1%} of the labelled frames are the test split"


def _joints(path: Path, rows: NDArray[np.float64]) -> NDArray[np.float32]:
    return as_joints(path, rows, len(HAND21.joints))[:, TO_HAND21]


def _is_readme(path: Path) -> bool:
    return "readme" in path.name.lower()
