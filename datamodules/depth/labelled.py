"""The base of depth datasets with labels. A subclass lists its recordings and reads a frame, and this does the rest."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import getmodule
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import roma
import torch
from numpy.typing import NDArray

from datamodules.base import Count, Split
from datamodules.catalogue import Dataset, is_simulated, own_dataset
from datamodules.depth.base import DepthDataModule, DepthFrames, Example
from datamodules.depth.cache import FrameSet, PatchCache
from handlab.errors import InputError, require_positive
from handlab.sensing.cameras import Camera
from handlab.sensing.centres import centre_of_mass
from handlab.sensing.depth import Depth
from handlab.skeletons import Skeleton

Part = Literal["train", "test"]
Centres = Literal["auto", "published", "found"]
_EXAMPLES_A_PART = 6
_SEGMENTED_MARGIN = 2  # cubes by which a cache reaches farther, so that it holds the whole of a segmented frame


@dataclass(frozen=True)
class Recording:
    """Frames that share a cache. Listing one opens no frame.

    Attributes:
        name: Tells it from the dataset's others.
        joints_xyz_mm: (N, K, 3) every labelled joint, of a hand that looks like a right hand. NaN is a gap.
        cubes_mm: (N,) sides of the crops' cubes, where they are not all the DataModule's.
        centres_xyz_mm: (N, 3) published centres, NaN where invalid, or None to find the hands.
        view: Which camera took it. A later view shows the same moments as the part's first recording.
        may_lack: How many of its frames the dataset is known not to have.
    """

    name: str
    paths: Sequence[Path]
    joints_xyz_mm: NDArray[np.float32]
    cubes_mm: NDArray[np.float32] | None = None
    centres_xyz_mm: NDArray[np.float32] | None = None
    view: int = 0
    may_lack: int = 0

    def __post_init__(self) -> None:
        if not self.paths or self.joints_xyz_mm.shape[::2] != (len(self.paths), 3):
            raise InputError(
                f"The recording {self.name} has {len(self.paths)} frame(s) and labels of shape "
                f"{self.joints_xyz_mm.shape}. It needs frames, and (frames, joints, 3) labels."
            )

    @cached_property
    def found(self) -> list[Path | None]:
        """Each frame's file, or None where it is missing."""
        return [path if path.is_file() else None for path in self.paths]

    @property
    def missing(self) -> list[Path]:
        return [path for path, found in zip(self.paths, self.found, strict=True) if found is None]

    def present_paths(self) -> list[Path | None]:
        missing = self.missing
        if len(missing) > self.may_lack or len(missing) == len(self.paths):
            raise InputError(
                f"{missing[0].parent} and its like lack {len(missing)} frame(s), starting with {missing[0].name}. "
                "Unpack the dataset's archive again."
            )
        return self.found


class LabelledDataModule(DepthDataModule):
    """A dataset with a training part and a test part.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/NAME`, else `data/NAME`, by default.
        centres: `auto` takes V2V-PoseNet's files where they are present, and finds the hands otherwise.
        validation_frames: Hold this many out from the end of the training part.

    Attributes:
        skeleton: The joints that batches carry.
        labelled: The joints in the files, if they have more.
        is_segmented: Frames show only the hand, so its centre is the centre of mass.
    """

    dataset: ClassVar[Dataset]
    labelled: ClassVar[Skeleton | None] = None
    is_segmented: ClassVar[bool] = False
    read_frame: Callable[[Path], tuple[Depth, Camera]]
    skeleton: Skeleton
    cube_mm = 250.0

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "dataset"):
            cls.dataset = own_dataset(cls.__name__.removesuffix("DataModule").lower())

    def __init__(
        self, root: str | None = None, centres: Centres = "auto", validation_frames: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        require_positive(cube_mm=self.cube_mm)
        self._given_root, self.centres, self.validation_frames = root, centres, validation_frames
        self._opened: dict[Part, list[DepthFrames]] = {}

    @cached_property
    def root(self) -> Path:
        return self.dataset.locate(self._given_root).resolve()

    @abstractmethod
    def recordings(self, part: Part) -> list[Recording]:
        """From the label and centre files alone."""

    def centres_file(self, part: Part) -> Path | None:
        """See `published`."""
        if self.centres == "published":
            raise InputError(
                f"handlab reads no published centres for {self.dataset.name}. Set --data.centres to found."
            )
        return None

    def split_name(self, split: Split) -> str:
        """For the protocol."""
        return split

    def published(self, name: str, *folders: Path) -> Path | None:
        """The centre file of this name in one of the folders or the root, if it is to be used."""
        found = next(filter(Path.is_file, (folder / name for folder in (*folders, self.root))), None)
        if found is None and self.centres == "published":
            raise InputError(
                f"{self.root} has no {name}. Get it from V2V-PoseNet's release, or set --data.centres to found."
            )
        return None if self.centres == "found" else found

    def training_size(self) -> int:
        parts: list[Part] = ["train", "test"] if self.train_on == "both" else [self.train_on]
        return sum(len(each.paths) for part in parts for each in self.recordings(part) if each.view == 0)

    def training_joints(self) -> NDArray[np.float32]:
        """(N, K, 3) in `labelled`'s order. The frames themselves need not be there."""
        return np.concatenate([recording.joints_xyz_mm for recording in self.recordings("train")])

    def open_split(self, split: Split) -> list[DepthFrames]:
        if (part := _part_of(split)) not in self._opened:
            self._opened[part] = self._open(self.recordings(part))
        *earlier, last = self._opened[part]
        if split == "test":
            return [*earlier, last]
        training, validation = last.split_off(self.validation_frames)
        return [*earlier, training] if split == "train" else [validation]

    def _open(self, recordings: list[Recording]) -> list[DepthFrames]:
        parts: list[DepthFrames] = []
        for recording in recordings:
            centres, cubes_mm = recording.centres_xyz_mm, recording.cubes_mm
            cubes_mm = np.full(len(recording.paths), self.cube_mm, np.float32) if cubes_mm is None else cubes_mm
            if recording.view:
                centres = _carry(parts[0].cache.centres_xyz_mm, recordings[0].joints_xyz_mm, recording.joints_xyz_mm)
            name, paths = f"{self.root} {recording.name}, cube {self.cube_mm}", recording.present_paths()
            read = partial(self._read_row, paths)
            if self.is_segmented:  # one cache then serves any centres, and MSRA has a set for each fold
                frames = FrameSet(name, paths, read, _SEGMENTED_MARGIN * cubes_mm, find=centre_of_mass)
            else:
                source = "found" if recordings[0].centres_xyz_mm is None else "published"
                frames = FrameSet(f"{name}, centres {source}", paths, read, cubes_mm, centres, reader=self._own_code)
            joints, rows = self._scored(recording.joints_xyz_mm), range(len(paths))
            parts.append(
                DepthFrames(PatchCache(frames), rows, cubes_mm, recording.view, joints, self.skeleton, centres)
            )
        return parts

    @cached_property
    def _own_code(self) -> str:
        """The file of a user's subclass, so that an edit to how it reads frames is not hidden by the cache."""
        file = getattr(getmodule(type(self)), "__file__", None)
        return Path(file).read_text("utf-8") if file and not type(self).__module__.startswith("datamodules.") else ""

    def _read_row(self, paths: Sequence[Path | None], row: int) -> tuple[Depth, Camera] | None:
        return self.read_frame(path) if (path := paths[row]) else None

    def _scored(self, joints_xyz_mm: NDArray[np.float32]) -> NDArray[np.float32]:
        labelled = self.labelled or self.skeleton
        if (count := joints_xyz_mm.shape[-2]) != len(labelled.joints):
            raise InputError(
                f"The labels have {count} joints, and the skeleton {labelled.name} has {len(labelled.joints)}."
            )
        return joints_xyz_mm[..., labelled.indices(self.skeleton.joints), :].astype(np.float32)

    def describe(self, split: Split) -> dict[str, Any]:
        found = "centre of mass" if self.is_segmented else "detector"
        centres = "V2V-PoseNet's" if self.centres_file(_part_of(split)) else found
        if any(part.view for part in self.parts(split)):
            centres += "; carried to the side views by a rigid fit between the views' labels"
        return {
            "data": self.dataset.name,
            "simulated": is_simulated(self.root),
            "split": self.split_name(split),
            "joints": self.skeleton.name,
            "centres": centres,
        }

    def check_files(self, split: Split) -> None:
        for recording in self.recordings(_part_of(split)):
            recording.present_paths()

    def inventory(self) -> list[Count]:
        counts = []
        for recording in (*self.recordings("train"), *self.recordings("test")):
            missing = [path.relative_to(self.root).as_posix() for path in recording.missing]
            is_known = 0 < len(missing) <= min(recording.may_lack, len(recording.paths) - 1)
            expected = None if is_known else len(recording.paths)
            counts.append(Count(f"{recording.name} frames", len(recording.paths) - len(missing), expected, missing))
        return counts

    def examples(self) -> Iterator[Example]:
        for part in ("train", "test"):
            frames = []
            with suppress(InputError):  # the inventory has said what is missing
                frames = [(r.paths[row], r.joints_xyz_mm[row]) for r in self.recordings(part) for row in (0, -1)]
            for path, joints in frames[:_EXAMPLES_A_PART]:
                if path.is_file():
                    yield Example(*self.read_frame(path), self._scored(joints), self.skeleton)


def _part_of(split: Split) -> Part:
    return "test" if split == "test" else "train"


def _carry(
    centres: NDArray[np.float32], source_joints: NDArray[np.float32], target_joints: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Move centres into another view. NYU ships no extrinsics, so each frame's labels stand in for them."""
    rotation, shift = roma.rigid_points_registration(torch.from_numpy(source_joints), torch.from_numpy(target_joints))
    return np.einsum("nij,nj->ni", rotation.numpy(), centres) + shift.numpy()
