"""The base of the DataModules of photos: labelled subjects, cut into square crops."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from natsort import natsorted
from numpy.typing import NDArray
from torch.utils.data import Dataset, default_collate

from datamodules.base import SPLITS, Count, Split, SplitDataModule
from datamodules.catalogue import Dataset as Listing
from datamodules.catalogue import is_simulated
from datamodules.rgb.augmentation import ImageAugmentation
from handlab.batches import ImageBatch
from handlab.errors import InputError
from handlab.files import in_real_folder
from handlab.sensing.photo_crops import PhotoWindow, Points
from handlab.sensing.photos import read_photo
from handlab.sequences import subsampled
from handlab.skeletons import Skeleton

_SMALLEST_BOX_PX = 2.0
_EXAMPLES = 8
_RUNS, _ONE_IN = 50, 10
Example = tuple[NDArray[np.uint8], Points, NDArray[np.bool_]]  # a crop, its joints, and which are labelled


class Subject(NamedTuple):
    """One hand or person in a photo.

    Attributes:
        box: The square that a network's padding widens into its crop.
        head_px: MPII's head size.
    """

    photo: Path
    joints_uv: Points
    labelled: NDArray[np.bool_]
    box: PhotoWindow
    head_px: float | None = None

    @classmethod
    def boxed(cls, photo: Path, joints_uv: NDArray[Any], labelled: NDArray[np.bool_]) -> "Subject":
        """In the tight box of its labelled joints."""
        box = PhotoWindow.around(joints_uv[labelled]) if labelled.any() else PhotoWindow(0, 0, 0)
        return cls(photo, (joints_uv * labelled[:, None]).astype(np.float32), labelled, box)

    @property
    def is_usable(self) -> bool:
        return bool(self.labelled.any()) and self.box.side >= _SMALLEST_BOX_PX


@dataclass(frozen=True)
class Cropper:
    """How crops are made."""

    size: int
    padding: float
    augmentation: ImageAugmentation = ImageAugmentation()

    def __call__(self, photo: NDArray[np.uint8], box: PhotoWindow, index: int) -> tuple[NDArray[np.uint8], PhotoWindow]:
        if self.augmentation == ImageAugmentation():
            return (window := box.scaled(self.padding)).cut(photo, self.size), window
        rng = np.random.default_rng([int(torch.randint(2**62, ())), index])
        window = self.augmentation.moved(self.augmentation.placed(box, self.padding, photo, rng), rng)
        return self.augmentation.repainted(window.cut(photo, self.size), rng), window


@dataclass(frozen=True)
class Crops(Dataset[ImageBatch]):
    """Each item is an `ImageBatch` without its first axis."""

    subjects: Sequence[Subject]
    skeleton: Skeleton
    cropper: Cropper

    def __len__(self) -> int:
        return len(self.subjects)

    def __getitem__(self, index: int) -> ImageBatch:
        subject, size = self.subjects[index], self.cropper.size
        pixels, window = self.cropper(read_photo(subject.photo), subject.box, index)
        order = self.skeleton.mirrored if window.mirrored else slice(None)
        head = None if subject.head_px is None else np.float32(subject.head_px * size / window.side)
        joints, to_photo = window.to_crop(subject.joints_uv[order], size), window.matrix(size).astype(np.float32)
        return ImageBatch._make([pixels, joints, subject.labelled[order], index, to_photo, head])


def collate(samples: Sequence[Any]) -> Any:
    """torch's own, for named tuples. None and a tuple are the same for the whole batch."""
    columns = zip(*samples, strict=True)
    return samples[0]._make(c[0] if isinstance(c[0], tuple | None) else default_collate([*c]) for c in columns)


class CropDataModule(SplitDataModule):
    """The network says how large its crops are.

    Args:
        batch_size: Crops per step, over all devices.
        workers: Loading processes: none on a CPU and up to eight beside a GPU, by default.
        augmentation: How the training crops vary.
    """

    dataset: ClassVar[Listing]
    skeleton: ClassVar[Skeleton]
    batch_type: ClassVar[type]
    collate = staticmethod(collate)

    def __init__(
        self,
        root: str | None = None,
        batch_size: int = 32,
        workers: int | None = None,
        augmentation: ImageAugmentation = ImageAugmentation(),
    ) -> None:
        super().__init__(batch_size, workers)
        self.root, self.augmentation = self.dataset.locate(root), augmentation
        self.crop_size, self.padding = 256, 1.5  # until a Trainer has a network

    def cropper(self, augmented: bool) -> Cropper:
        network = getattr(self.trainer and self.trainer.lightning_module, "network", None)
        sizes = getattr(network, "architecture", self)
        return Cropper(sizes.crop_size, sizes.padding, self.augmentation if augmented else ImageAugmentation())

    @abstractmethod
    def crops(self, split: Split, augmented: bool = False) -> Any:
        """A dataset of them."""

    def samples(self, split: Split) -> Any:
        if not len(crops := self.crops(split, augmented=split == "train")):
            raise InputError(f"{self.root} has nothing usable in its {split} split.")
        return crops

    def has_validation(self) -> bool:
        return len(self.crops("val")) > 0


class Splits(NamedTuple):
    """A dataset's subjects by split, and in words how they came to be so divided."""

    subjects: Mapping[Split, Sequence[Subject]]
    method: str


def held_out(subjects: Sequence[Subject]) -> tuple[list[Subject], list[Subject]]:
    """Nine tenths and one tenth. Neighbours by name are often frames of one clip, so whole runs of them are taken."""
    photos = natsorted({subject.photo for subject in subjects})
    runs = min(_RUNS, len(photos))
    held = {photo for row, photo in enumerate(photos) if row * runs // len(photos) % _ONE_IN == min(_ONE_IN, runs) // 2}
    return [s for s in subjects if s.photo not in held], [s for s in subjects if s.photo in held]


class ImageDataModule(CropDataModule):
    """For photos with 2D labels. A subclass reads them and divides them."""

    batch_type = ImageBatch
    splits_share_photos = False
    _division: Splits | None = None

    @abstractmethod
    def read(self) -> Splits:
        """Every label, with no picture decoded."""

    @property
    def division(self) -> Splits:
        if self._division is None:
            division = self.read()
            photos = {
                split: {
                    (in_real_folder(s.photo), s.box if self.splits_share_photos else None)
                    for s in division.subjects[split]
                }
                for split in SPLITS
            }
            for first, second in combinations(SPLITS, 2):
                if shared := photos[first] & photos[second]:
                    raise InputError(
                        f"The {first} and {second} lists of {self.root} share {len(shared)} photo(s), such as "
                        f"{min(shared)[0].name}, so scores would be too high. Put each photo in one list."
                    )
            self._division = division
        return self._division

    def subjects(self, split: Split) -> list[Subject]:
        return [subject for subject in self.division.subjects[split] if subject.is_usable]

    def crops(self, split: Split, augmented: bool = False) -> Crops:
        return Crops(self.subjects(split), self.skeleton, self.cropper(augmented))

    def protocol(self, split: Split) -> dict[str, Any]:
        names = [sorted(subject.photo.name for subject in self.subjects(part)) for part in SPLITS]
        frames = len(self.subjects(split))
        return {
            "data": self.dataset.name,
            "simulated": is_simulated(self.root),
            "split": split,
            "division": self.division.method,
            "split_fingerprint": hashlib.sha256(ascii(names).encode()).hexdigest()[:16],
            "joints": self.skeleton.name,
            "boxes": "from the labels",
            "frames": frames,
            "frames_left_out": len(self.division.subjects[split]) - frames,
        }

    def _missing(self, split: Split) -> list[Path]:
        return [subject.photo for subject in self.subjects(split) if not subject.photo.is_file()]

    def check_files(self, split: Split) -> None:
        if missing := self._missing(split):
            raise InputError(f"{missing[0]} is missing, though it has labels. In all, {len(missing)} are.")

    def inventory(self) -> list[Count]:
        counts = []
        for split in SPLITS:
            labelled, missing = len(self.subjects(split)), [path.name for path in self._missing(split)]
            counts.append(Count(f"{split}: labels with their photo", labelled - len(missing), labelled, missing))
        return counts

    def examples(self) -> Iterator[Example]:
        present = [subject for split in SPLITS for subject in self.subjects(split) if subject.photo.is_file()]
        crops = Crops(subsampled(present, _EXAMPLES), self.skeleton, self.cropper(augmented=False))
        return (crops[index][:3] for index in range(len(crops)))  # type: ignore[misc]
