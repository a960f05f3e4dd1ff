"""MSRA15 Hand Gesture (Sun et al., 2015): its files and its DataModule."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from datamodules.base import Split
from datamodules.catalogue import MSRA
from datamodules.depth.labelled import LabelledDataModule, Part, Recording
from datamodules.formats.centres import read_centres
from datamodules.formats.tables import as_joints, read_counted_rows
from handlab.errors import InputError
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.depth import Depth
from handlab.skeletons import MSRA20, MSRA21

CAMERA = PRESETS["msra"]
WIDTH, HEIGHT = 320, 240
GESTURES = ("1", "2", "3", "4", "5", "6", "7", "8", "9", "I", "IP", "L", "MP", "RP", "T", "TIP", "Y")
SUBJECT_SCALES = (1.0, 1.0, 1.0, 0.9, 0.9, 0.9, 0.85, 0.8, 0.75)  # of the cubes that the field crops with
STORED_AXES = np.array([1, -1, -1], np.float32)
# Frames by subject. Rows of one release cannot be paired with those of the other.
RELEASE_WITH_CENTRES = (8499, 8499, 8406, 8498, 8500, 8497, 8498, 8498, 8496)
RELEASE_WITHOUT_CENTRES = (8499, 8492, 8412, 8488, 8500, 8497, 8497, 8498, 8492)
_HEADER_BYTES = 24
SUBJECTS = range(len(SUBJECT_SCALES))


def frame_name(row: int) -> str:
    return f"{row:06d}_depth.bin"


def read_subject(folder: Path) -> tuple[list[Path], NDArray[np.float32]]:
    """The paths of one subject's frames and their (N, 21, 3) joints, in the order of published results."""
    paths, joints = [], []
    for gesture in GESTURES:
        path = folder / gesture / "joint.txt"
        labels = as_joints(path, read_counted_rows(path), len(MSRA21.joints)) * STORED_AXES
        if np.median(labels[..., 2]) <= 0:
            raise InputError(f"{path}: z is positive. MSRA's own files have y up and z negative.")
        paths += [folder / gesture / frame_name(row) for row in range(len(labels))]
        joints.append(labels)
    return paths, np.concatenate(joints)


def read_frame(path: Path) -> tuple[Depth, Camera]:
    """A file holds the frame's size, a box, and the depths within that box."""
    size = path.stat().st_size
    if size < _HEADER_BYTES:
        raise InputError(f"{path} is truncated: it has {size} bytes, and the header alone takes {_HEADER_BYTES}.")
    width, height, left, top, right, bottom = np.fromfile(path, "<i4", 6).tolist()
    if (width, height) != (WIDTH, HEIGHT) or not (0 <= left <= right <= width and 0 <= top <= bottom <= height):
        raise InputError(
            f"{path} does not start with a box inside a {WIDTH} x {HEIGHT} frame. "
            "MSRA's 2014 tracking set has such names, but handlab reads the 2015 gesture set."
        )
    expected = _HEADER_BYTES + 4 * (right - left) * (bottom - top)
    if size != expected:
        fault = "truncated" if size < expected else "too long"
        raise InputError(f"{path} is {fault}: it has {size} bytes, and its box needs {expected}.")
    box = np.fromfile(path, "<f4", offset=_HEADER_BYTES).reshape(bottom - top, right - left)
    depth_mm = np.zeros((height, width), np.float32)
    depth_mm[top:bottom, left:right] = np.where(np.isfinite(box) & (box > 0), box, 0)
    return depth_mm, CAMERA


class MSRADataModule(LabelledDataModule):
    """One fold of leaving one subject out. It reads either of the dataset's two releases.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/msra`, else `data/msra`, by default.
        test_subject: From 0 to 8. The other eight are trained on.
        cube_mm: Side of the crop's cube for the largest hands. The other subjects' go down to three quarters of it.
        wrist: Include the wrist among the joints. DSF leaves it out.
    """

    usual_training_size = 68_000
    dataset, labelled, read_frame, is_segmented = MSRA, MSRA21, staticmethod(read_frame), True

    def __init__(
        self,
        root: str | None = None,
        test_subject: Literal[0, 1, 2, 3, 4, 5, 6, 7, 8] = 0,
        cube_mm: float = 200.0,
        wrist: bool = True,
        **kwargs: Any,
    ) -> None:
        self.test_subject, self.cube_mm, self.skeleton = test_subject, cube_mm, MSRA21 if wrist else MSRA20
        super().__init__(root, **kwargs)

    @cached_property
    def _subjects(self) -> list[tuple[list[Path], NDArray[np.float32]]]:
        return [read_subject(self.root / f"P{subject}") for subject in SUBJECTS]

    @property
    def _frame_counts(self) -> tuple[int, ...]:
        return tuple(len(paths) for paths, _ in self._subjects)

    def recordings(self, part: Part) -> list[Recording]:
        subjects = [subject for subject in SUBJECTS if (subject == self.test_subject) == (part == "test")]
        recordings = []
        for subject, centres in zip(subjects, self._centres(part, subjects), strict=True):
            paths, joints = self._subjects[subject]
            cubes_mm = np.full(len(paths), self.cube_mm * SUBJECT_SCALES[subject], np.float32)
            recordings.append(Recording(f"P{subject}", paths, joints, cubes_mm, centres))
        return recordings

    def centres_file(self, part: Part) -> Path | None:
        return self.published(f"center_{part}_{self.test_subject}_refined.txt")

    def _centres(self, part: Part, subjects: list[int]) -> list[NDArray[np.float32] | None]:
        if (path := self.centres_file(part)) is None:
            return [None] * len(subjects)
        if self._frame_counts == RELEASE_WITHOUT_CENTRES:  # some subjects' counts match all the same
            raise InputError(
                f"{path} is for MSRA's release of {sum(RELEASE_WITH_CENTRES):,} frames, and this one has "
                f"{sum(self._frame_counts):,}, so their rows do not pair. Set --data.centres to found."
            )
        joints = [self._subjects[subject][1] for subject in subjects]
        centres = read_centres(path, np.concatenate(joints), CAMERA, y_up=True)
        return list(np.split(centres, np.cumsum([len(labels) for labels in joints[:-1]], dtype=int)))

    def split_name(self, split: Split) -> str:
        return f"{split}, leaving one subject out of {sum(self._frame_counts):,} frames"
