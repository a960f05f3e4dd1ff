"""ICVL Hand Posture (Tang et al., 2014). Its hand looks like a left hand, so what leaves here is mirrored."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from datamodules.base import Split
from datamodules.catalogue import ICVL
from datamodules.depth.labelled import LabelledDataModule, Part, Recording
from datamodules.formats.centres import read_centres
from datamodules.formats.tables import as_joints, read_named_rows
from handlab.errors import InputError
from handlab.geometry import back_project
from handlab.sensing.cameras import PRESETS, Camera
from handlab.sensing.depth import Depth, read_depth
from handlab.skeletons import ICVL16

CAMERA = PRESETS["icvl"]
BACKGROUND_MM = 32001
TEST_LISTS = ("test_seq_1.txt", "test_seq_2.txt")
_EMPTY_FROM_MM = 30000
_LONGEST_ANGLE_NAME = len("-112-5")  # recorded frames lie in folders named by a time stamp
_KNOWN_GAPS = 100  # about 70 of the training list's lines name no usable image
_MIRROR = np.array([-1, 1, 1], np.float32)


def read_frame(path: Path) -> tuple[Depth, Camera]:
    depth_mm = read_depth(path, depth_scale=1, camera=CAMERA)[:, ::-1]
    return depth_mm * (depth_mm < _EMPTY_FROM_MM), CAMERA.mirrored(depth_mm.shape[1])


class ICVLDataModule(LabelledDataModule):
    """Reads the original layout or the merged one, and tests on both test sequences.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/icvl`, else `data/icvl`, by default.
        cube_mm: Side of the crop's cube.
        rotated_copies: Also train on the turned copies of each frame, which augmentation makes needless.
    """

    usual_training_size = 22_000
    dataset, labelled, skeleton, read_frame = ICVL, ICVL16, ICVL16, staticmethod(read_frame)

    def __init__(
        self, root: str | None = None, cube_mm: float = 200.0, rotated_copies: bool = False, **kwargs: Any
    ) -> None:
        self.cube_mm, self.rotated_copies = cube_mm, rotated_copies
        super().__init__(root, **kwargs)

    def _lists(self, part: Part) -> list[Path]:
        """The part's label files, beside which lies the Depth folder."""
        if (self.root / TEST_LISTS[0]).is_file():
            return [self.root / name for name in (TEST_LISTS if part == "test" else ["train.txt"])]
        names = [f"Testing/{name}" for name in TEST_LISTS] if part == "test" else ["Training/labels.txt"]
        return [self.root / name for name in names]

    def recordings(self, part: Part) -> list[Recording]:
        names, labels = [], []
        for path in self._lists(part):
            listed, rows = read_named_rows(path)
            names += listed
            labels.append(as_joints(path, rows, len(ICVL16.joints)))
        joints = back_project(torch.from_numpy(np.concatenate(labels)), torch.tensor(CAMERA.intrinsics)).numpy()
        # Centres are paired with every line, before any is left out.
        centres = read_centres(file, joints, CAMERA, y_up=False) if (file := self.centres_file(part)) else None
        keep_all = part == "test" or self.rotated_copies
        kept = [row for row, name in enumerate(names) if keep_all or len(name.partition("/")[0]) > _LONGEST_ANGLE_NAME]
        if not kept:
            raise InputError(f"{path} lists only rotated copies, and no recorded frame.")
        return [
            Recording(
                part + (" and rotated" if part == "train" and self.rotated_copies else ""),
                [path.parent / "Depth" / names[row] for row in kept],
                joints[kept] * _MIRROR,
                np.full(len(kept), self.cube_mm, np.float32),
                None if centres is None else centres[kept] * _MIRROR,
                may_lack=0 if part == "test" else max(_KNOWN_GAPS, len(kept) // 200),
            )
        ]

    def centres_file(self, part: Part) -> Path | None:
        return self.published(f"center_{part}_refined.txt", self._lists(part)[0].parent)

    def split_name(self, split: Split) -> str:
        if split == "test":
            return "test, both sequences"
        return f"{split}, {'with' if self.rotated_copies else 'without'} the rotated copies"
