"""The NYU DataModule."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from datamodules import nyu_files
from datamodules.base import Count, Split
from datamodules.catalogue import NYU, is_simulated
from datamodules.centres import read_centres
from datamodules.labelled import LabelledDataModule, Part, Recording
from handlab.files import on_disk
from handlab.skeletons import NYU11, NYU14, NYU36


class NYUDataModule(LabelledDataModule):
    """Trains on NYU's first view and tests on up to three.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/nyu`, else `data/nyu`, by default.
        joints: The usual 14, or DSF's 11, which leave out the wrist and the palm.
        test_views: How many of the views to test on, from the first.
        cube_mm: Side of the crop's cube. The second test subject's is five sixths of it.
    """

    dataset, labelled, read_frame = NYU, NYU36, staticmethod(nyu_files.read_frame)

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
        joints = nyu_files.read_joints(self.root / part)
        cubes_mm = np.full(joints.shape[1], self.cube_mm, np.float32)
        if part == "test":
            cubes_mm[nyu_files.SECOND_SUBJECT_FROM :] *= nyu_files.SECOND_SUBJECT_SCALE
        centres = self._centres(part, joints[0])
        count = self.test_views if part == "test" else 1
        views = [nyu_files.frame_paths(self.root / part, view, len(cubes_mm)) for view in range(count)]
        return [
            Recording(f"{part} view {view + 1}", paths, joints[view], cubes_mm, None if view else centres, view)
            for view, paths in enumerate(views)
        ]

    def centres_file(self, part: Part) -> Path | None:
        return self.published(f"center_{part}_refined.txt", self.root / part)

    def _centres(self, part: Part, joints: NDArray[np.float32]) -> NDArray[np.float32] | None:
        return read_centres(path, joints, nyu_files.CAMERA, y_up=True) if (path := self.centres_file(part)) else None

    def split_name(self, split: Split) -> str:
        return (
            f"{split}, views 1 to {self.test_views}" if split == "test" and self.test_views > 1 else f"{split}, view 1"
        )

    def inventory(self) -> list[Count]:
        """Against the published sizes, and even where the labels are missing."""
        counts = []
        parts: dict[Part, int] = {"train": 1, "test": nyu_files.VIEWS}
        for part, views in parts.items():
            has_labels = on_disk(self.root / part / nyu_files.LABELS_NAME).is_file()
            joints = nyu_files.read_joints(self.root / part)[0] if has_labels else np.empty((0, 36, 3), np.float32)
            expected = len(joints) if has_labels and is_simulated(self.root) else nyu_files.FRAMES[part]
            counts.append(Count(f"{part} labels", len(joints), expected, [] if has_labels else [nyu_files.LABELS_NAME]))
            for view in range(views):
                paths = nyu_files.frame_paths(self.root / part, view, expected)
                missing = [path.name for path in paths if not on_disk(path).is_file()]
                counts.append(Count(f"{part} frames, view {view + 1}", expected - len(missing), expected, missing))
            centres = self._centres(part, joints) if has_labels else None
            counts.append(Count(f"{part} published centres (optional)", 0 if centres is None else len(centres)))
        return counts
