"""Frames of calibrated cameras as crops: one at a time with 3D labels, or three at a time with none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from datamodules.rgb.base import Cropper
from handlab.batches import BodyBatch, TripleBatch
from handlab.sensing.photo_crops import PhotoWindow, Points
from handlab.sensing.photos import read_photo
from handlab.skeletons import BODY15


class View(NamedTuple):
    """One frame of one camera, with its (9,) lens and its (3, 4) place [R | t]."""

    photo: Path
    box: PhotoWindow
    lens: NDArray[np.float64]
    camera: NDArray[np.float64]


class Body(NamedTuple):
    """A view with its joints, in the photo's pixels and in the camera's frame."""

    view: View
    joints_uv: Points
    joints_xyz_mm: Points
    labelled: NDArray[np.bool_]
    sequence: int


class Moment(NamedTuple):
    views: Sequence[View]
    number: int
    rig: int


@dataclass(frozen=True)
class BodyCrops(Dataset[BodyBatch]):
    """Each item is a `BodyBatch` without its first axis."""

    bodies: Sequence[Body]
    sequences: tuple[str, ...]
    cropper: Cropper

    def __len__(self) -> int:
        return len(self.bodies)

    def __getitem__(self, index: int) -> BodyBatch:
        (view, uv, xyz, labelled, sequence), size = self.bodies[index], self.cropper.size
        pixels, window = self.cropper(read_photo(view.photo), view.box, index)
        if window.mirrored:
            uv, xyz, labelled = uv[BODY15.mirrored], xyz[BODY15.mirrored], labelled[BODY15.mirrored]
        uvd = np.column_stack([window.to_crop(uv, size), xyz[:, 2] - xyz[0, 2]])
        to_photo, lens = window.matrix(size).astype(np.float32), view.lens.astype(np.float32)
        return BodyBatch._make([pixels, uvd, labelled, index, to_photo, lens, xyz, sequence, self.sequences])


@dataclass(frozen=True)
class TripleCrops(Dataset[TripleBatch]):
    """Each item is a `TripleBatch` without its first axis."""

    moments: Sequence[Moment]
    cropper: Cropper

    def __len__(self) -> int:
        return len(self.moments)

    def __getitem__(self, index: int) -> TripleBatch:
        views, number, rig = self.moments[index]
        pixels, windows = zip(*(self.cropper(read_photo(view.photo), view.box, index) for view in views), strict=True)
        places = [w.matrix(self.cropper.size) for w in windows], [v.lens for v in views], [v.camera for v in views]
        return TripleBatch._make(
            [np.stack(pixels), *(np.array(part, np.float32) for part in places), rig, number, index]
        )
