"""The MSRA DataModule."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from datamodules import msra_files
from datamodules.base import Split
from datamodules.catalogue import MSRA
from datamodules.centres import read_centres
from datamodules.labelled import LabelledDataModule, Part, Recording
from handlab.errors import InputError
from handlab.skeletons import MSRA20, MSRA21

SUBJECTS = range(len(msra_files.SUBJECT_SCALES))


class MSRADataModule(LabelledDataModule):
    """One fold of leaving one subject out. It reads either of the dataset's two releases.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/msra`, else `data/msra`, by default.
        test_subject: From 0 to 8. The other eight are trained on.
        cube_mm: Side of the crop's cube for the largest hands. The other subjects' go down to three quarters of it.
        wrist: Include the wrist among the joints. DSF leaves it out.
    """

    dataset, labelled, read_frame, is_segmented = MSRA, MSRA21, staticmethod(msra_files.read_frame), True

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
        return [msra_files.read_subject(self.root / f"P{subject}") for subject in SUBJECTS]

    @property
    def _frame_counts(self) -> tuple[int, ...]:
        return tuple(len(paths) for paths, _ in self._subjects)

    def recordings(self, part: Part) -> list[Recording]:
        subjects = [subject for subject in SUBJECTS if (subject == self.test_subject) == (part == "test")]
        recordings = []
        for subject, centres in zip(subjects, self._centres(part, subjects), strict=True):
            paths, joints = self._subjects[subject]
            cubes_mm = np.full(len(paths), self.cube_mm * msra_files.SUBJECT_SCALES[subject], np.float32)
            recordings.append(Recording(f"P{subject}", paths, joints, cubes_mm, centres))
        return recordings

    def centres_file(self, part: Part) -> Path | None:
        return self.published(f"center_{part}_{self.test_subject}_refined.txt")

    def _centres(self, part: Part, subjects: list[int]) -> list[NDArray[np.float32] | None]:
        if (path := self.centres_file(part)) is None:
            return [None] * len(subjects)
        if self._frame_counts == msra_files.RELEASE_WITHOUT_CENTRES:  # some subjects' counts match all the same
            raise InputError(
                f"{path} is for MSRA's release of {sum(msra_files.RELEASE_WITH_CENTRES):,} frames, and this one has "
                f"{sum(self._frame_counts):,}, so their rows do not pair. Set --data.centres to found."
            )
        joints = [self._subjects[subject][1] for subject in subjects]
        centres = read_centres(path, np.concatenate(joints), msra_files.CAMERA, y_up=True)
        return list(np.split(centres, np.cumsum([len(labels) for labels in joints[:-1]], dtype=int)))

    def split_name(self, split: Split) -> str:
        return f"{split}, leaving one subject out of {sum(self._frame_counts):,} frames"
