"""The base of depth DataModules: frames from the cache, in padded batches."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Dataset

from datamodules.base import SPLITS, Count, Split, SplitDataModule
from datamodules.depth.cache import PatchCache
from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth
from handlab.sensing.patches import Patch
from handlab.skeletons import Skeleton

_SPLITS_OF_STAGE: dict[str, tuple[Split, ...]] = {
    "fit": ("train", "val"),
    "validate": ("val",),
    "test": ("test",),
}


class DepthSample(NamedTuple):
    patch: Patch
    cube_mm: float
    sample: int
    view: int
    joints_xyz_mm: NDArray[np.float32] | None
    skeleton: Skeleton | None


class Example(NamedTuple):
    depth_mm: Depth
    camera: Camera
    joints_xyz_mm: NDArray[np.float32]
    skeleton: Skeleton


@dataclass(frozen=True)
class DepthFrames(Dataset[DepthSample]):
    """Some of the cached frames of one recording.

    Attributes:
        frames: The cache's frames that belong here, those left out included.
        cubes_mm: For every frame of the cache.
        joints_xyz_mm: Likewise, or None.
        centres_xyz_mm: Likewise, in place of those that the cache was cut around.
        first_sample: The `sample` number of the cache's first frame.
    """

    cache: PatchCache
    frames: range
    cubes_mm: NDArray[np.float32]
    view: int = 0
    joints_xyz_mm: NDArray[np.float32] | None = None
    skeleton: Skeleton | None = None
    centres_xyz_mm: NDArray[np.float32] | None = None
    first_sample: int = 0

    @cached_property
    def _kept(self) -> NDArray[np.int64]:
        frames = np.asarray(self.frames, np.int64)
        distances = self.cache.centres_xyz_mm[:, 2] + (0 if self.centres_xyz_mm is None else self.centres_xyz_mm[:, 2])
        return frames[~np.isnan(distances[frames])]

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: int) -> DepthSample:
        return self.frame(int(self._kept[index]))

    def frame(self, frame: int) -> DepthSample:
        patch = self.cache[frame]
        if self.centres_xyz_mm is not None:
            patch = patch._replace(centre_xyz_mm=self.centres_xyz_mm[frame])
        joints = None if self.joints_xyz_mm is None else self.joints_xyz_mm[frame]
        return DepthSample(patch, self.cubes_mm[frame], self.first_sample + frame, self.view, joints, self.skeleton)

    def split_off(self, count: int) -> tuple["DepthFrames", "DepthFrames"]:
        """All but the last `count` frames, and those. Neighbours look alike, so a random split would leak."""
        cut = max(len(self.frames) - count, 0)
        return replace(self, frames=self.frames[:cut]), replace(self, frames=self.frames[cut:])


def collate(samples: Sequence[DepthSample]) -> DepthBatch:
    patches, sides, numbers, views, joints, skeletons = zip(*samples, strict=True)
    cubes = np.array(sides, np.float32)
    depths, intrinsics, centres = zip(*patches, strict=True)
    padded = np.zeros((len(samples), *np.max([depth.shape for depth in depths], axis=0)), np.float32)
    for slot, depth in zip(padded, depths, strict=True):
        slot[: depth.shape[0], : depth.shape[1]] = depth
    arrays = (torch.from_numpy(np.asarray(array)) for array in (padded, intrinsics, centres, cubes, numbers, views))
    labels = None if joints[0] is None else torch.from_numpy(np.stack(joints))
    return DepthBatch._make([*arrays, labels, skeletons[0]])


class DepthDataModule(SplitDataModule):
    """A subclass says which frames make up each split, and what protocol that is.

    Args:
        batch_size: Frames per step, over all devices.
        workers: Loading processes: none on a CPU and up to eight beside a GPU, by default.
        train_on: Which split's frames to train on. If that includes the test split, training gets no labels.
    """

    cube_mm: float
    skeleton: Skeleton | None = None
    collate = staticmethod(collate)

    def __init__(
        self, batch_size: int = 32, workers: int | None = None, train_on: Literal["train", "test", "both"] = "train"
    ) -> None:
        super().__init__(batch_size, workers)
        self.train_on = train_on
        self._splits: dict[Split, list[DepthFrames]] = {}

    @abstractmethod
    def open_split(self, split: Split) -> list[DepthFrames]:
        """The split's frames, recording by recording."""

    @abstractmethod
    def describe(self, split: Split) -> dict[str, Any]:
        """The part of the protocol that is this dataset's own: data, simulated, split, joints and centres."""

    @abstractmethod
    def inventory(self) -> list[Count]:
        """What is on disk beside what should be, without decoding any frame."""

    @abstractmethod
    def examples(self) -> Iterator[Example]:
        """A few frames to look at, read straight from their files."""

    def sample(self, split: Split, number: int) -> DepthSample:
        """The frame that batches give this `sample` number."""
        part = next(part for part in reversed(self.parts(split)) if part.first_sample <= number)
        return part.frame(number - part.first_sample)

    def parts(self, split: Split) -> list[DepthFrames]:
        if split not in self._splits:
            parts = self._training_parts() if split == "train" else self.open_split(split)
            firsts = accumulate((len(part.cubes_mm) for part in parts), initial=0)
            self._splits[split] = [
                replace(part, first_sample=first) for part, first in zip(parts, firsts, strict=False)
            ]
        return self._splits[split]

    def _training_parts(self) -> list[DepthFrames]:
        if self.train_on == "train":
            return self.open_split("train")
        parts = (self.open_split("train") if self.train_on == "both" else []) + self.open_split("test")
        return [replace(part, joints_xyz_mm=None, skeleton=None) for part in parts if part.view == 0]

    def protocol(self, split: Split) -> dict[str, Any]:
        """All that must be known to compare a score on this split with another."""
        parts = self.parts(split)
        frames = sum(map(len, parts))
        left_out = sum(len(part.frames) for part in parts) - frames
        return self.describe(split) | {
            "cube_mm": self.cube_mm,
            "alignment": "none",
            "frames": frames,
            "frames_left_out": left_out,
        }

    def prepare_data(self) -> None:
        """Under a Trainer, one process builds the caches that the stage needs. Otherwise, all of them."""
        stage = self.trainer.state.fn if self.trainer else None
        for split in _SPLITS_OF_STAGE.get(stage or "", SPLITS):
            self.parts(split)

    def samples(self, split: Split) -> ConcatDataset[DepthSample]:
        if not sum(map(len, parts := self.parts(split))):
            raise InputError(f"{self.describe(split)['data']} has no {split} frame in which a hand was found.")
        return ConcatDataset(parts)

    def has_validation(self) -> bool:
        return any(part.frames for part in self.parts("val"))
