"""HumanEva-I, straight from its download."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.base import Count, Split
from datamodules.catalogue import HUMANEVA, is_simulated
from datamodules.multiview.crops import Body, BodyCrops, Moment, TripleCrops, View
from datamodules.multiview.humaneva_files import (
    COLOUR_CAMERAS,
    FIRST_FRAME,
    GREY_CAMERAS,
    RANGES_NAME,
    SUBJECTS,
    Download,
    Take,
    read_calibration,
)
from datamodules.multiview.humaneva_mocap import joints_at, mocap_files
from datamodules.multiview.video_cache import VideoCache
from datamodules.rgb.base import CropDataModule, Example
from handlab.batches import BodyBatch, TripleBatch
from handlab.errors import InputError
from handlab.geometry import distort, to_cameras
from handlab.geometry.lenses import rays_to
from handlab.methods.tripose.labels import PseudoLabels, read_pseudo_labels
from handlab.skeletons import BODY15

_EXAMPLES = 8


class _HumanEva(CropDataModule):
    """The three colour cameras. Every box comes from the background, and none from the motion capture."""

    dataset, skeleton = HUMANEVA, BODY15

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.augmentation.empty:
            raise InputError(
                "A 3D network must place every joint inside its crop. Leave --data.augmentation.empty at 0."
            )
        self.download = Download(self.root)
        self._caches: dict[tuple[str, int], VideoCache] = {}

    def _cache(self, subject: str, view: int) -> VideoCache:
        if (subject, view) not in self._caches:
            spans = {}
            for take in self.download.takes():
                if take.subject == subject and (video := self.download.find(take.video(COLOUR_CAMERAS[view]))):
                    start = self.download.timing(take).video_starts[view]
                    spans[video] = range(start + FIRST_FRAME - 1, start + take.last)
            self._caches[subject, view] = VideoCache(spans)
        return self._caches[subject, view]

    def views(self, take: Take, frames: NDArray[np.int64]) -> list[tuple[View, ...]]:
        """The three of each frame."""
        columns = []
        for view, (camera, start) in enumerate(
            zip(COLOUR_CAMERAS, self.download.timing(take).video_starts, strict=True)
        ):
            video, cache = self.download.path(take.video(camera)), self._cache(take.subject, view)
            calibration = read_calibration(self.download.path(take.calibration(camera)))
            numbers = (start + frames - 1).tolist()
            columns.append([View(cache.photo(video, n), cache.box(video, n), *calibration) for n in numbers])
        return list(zip(*columns, strict=True))

    def check_take(self, take: Take) -> None:
        self.download.timing(take)
        for camera in COLOUR_CAMERAS:
            self.download.path(take.video(camera))
            read_calibration(self.download.path(take.calibration(camera)))

    def describe(self) -> dict[str, Any]:
        ranges = RANGES_NAME if self.download.find(RANGES_NAME) else "standard"
        metadata = {"joints": self.skeleton.name, "ranges": ranges, "boxes": "from the background"}
        return {"data": self.dataset.name, "simulated": is_simulated(self.root), **metadata}


class HumanEvaTriplesDataModule(_HumanEva):
    """Its test loader gives the training frames, three views at a time, to be labelled. It opens no motion capture."""

    batch_type = TripleBatch

    def crops(self, split: Split, augmented: bool = False) -> TripleCrops:
        moments = []
        for take in self.download.takes() * (split == "test"):
            frames, rig = take.frames(for_training=True), SUBJECTS.index(take.subject)
            numbered = zip(self.views(take, frames), take.moments(frames).tolist(), strict=True)
            moments += [
                Moment(views, number, rig) for views, number in numbered if all(view.box.side for view in views)
            ]
        return TripleCrops(moments, self.cropper(augmented))

    def check_files(self, split: Split) -> None:
        for take in self.download.takes():
            self.check_take(take)


class HumanEvaDataModule(_HumanEva):
    """Single views. It trains on the Train ranges of every action, and its test is the Validate ranges.

    Args:
        labels: Train on these pseudo-labels, a file or its run folder, in place of the motion capture.
        actions: Those that are tested.
    """

    usual_training_size = 19_300
    batch_type = BodyBatch

    def __init__(self, labels: str | None = None, actions: tuple[str, ...] = ("Walking", "Jog"), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.actions = labels, [action.lower() for action in actions]
        self._bodies: dict[Split, list[Body]] = {}

    def takes(self, split: Split) -> list[Take]:
        takes = self.download.takes() if split != "val" else []
        return takes if split == "train" else [take for take in takes if take.action.lower() in self.actions]

    def bodies(self, split: Split) -> list[Body]:
        if split not in self._bodies:
            self._bodies[split] = [body for take in enumerate(self.takes(split)) for body in self._read(split, *take)]
        return self._bodies[split]

    def _read(self, split: Split, sequence: int, take: Take) -> Iterator[Body]:
        views = self.views(take, frames := take.frames(split == "train"))
        if split == "train" and self.labels:
            joints_xyz_mm, labelled = self._pseudo_labels(take.moments(frames))
        else:
            world, is_valid = joints_at(self.download, take, frames)
            joints_xyz_mm = to_cameras(torch.from_numpy(world), torch.tensor(np.array([v.camera for v in views[0]])))
            labelled = np.broadcast_to(is_valid[:, None], world.shape[:2]).copy()
        joints_uv = distort(rays_to(joints_xyz_mm), torch.tensor(np.array([view.lens for view in views[0]])))
        # What a joint with no label holds must not reach the loss, even times zero.
        uv, xyz = (np.where(labelled[..., None, None], part.float().numpy(), 0) for part in (joints_uv, joints_xyz_mm))
        for row in labelled[:, 0].nonzero()[0]:
            seen = ((number, view) for number, view in enumerate(views[row]) if view.box.side)
            yield from (Body(view, uv[row, :, n], xyz[row, :, n], labelled[row], sequence) for n, view in seen)

    @cached_property
    def _label_file(self) -> tuple[PseudoLabels, dict[int, int]]:
        """Its content, and each moment's row."""
        labels = read_pseudo_labels(Path(str(self.labels)))
        rows = {moment: row for row, moment in enumerate(labels.moments.tolist())}
        ours = {moment for take in self.download.takes() for moment in take.moments(take.frames(True)).tolist()}
        if not rows.keys() <= ours:
            raise InputError(
                f"{self.labels} labels frames that are not training frames of {self.root}. Label those anew."
            )
        return labels, rows

    def _pseudo_labels(self, moments: NDArray[np.int64]) -> tuple[torch.Tensor, NDArray[np.bool_]]:
        labels, rows = self._label_file
        found = torch.tensor([rows.get(moment, -1) for moment in moments.tolist()])
        return labels.joints_xyz_mm[found].double(), (labels.kept[found] & (found >= 0)[:, None]).numpy()

    def crops(self, split: Split, augmented: bool = False) -> BodyCrops:
        return BodyCrops(self.bodies(split), tuple(take.name for take in self.takes(split)), self.cropper(augmented))

    def training_size(self) -> int:
        return self._wanted("train")

    def _wanted(self, split: Split) -> int:
        return len(COLOUR_CAMERAS) * sum(len(take.frames(split == "train")) for take in self.takes(split))

    def protocol(self, split: Split) -> dict[str, Any]:
        frames, sequences = len(self.bodies(split)), [take.name for take in self.takes(split)]
        counts = {"frames": frames, "frames_left_out": self._wanted(split) - frames}
        return (
            self.describe()
            | {"split": "Train" if split == "train" else "Validate", "sequences_used": sequences}
            | counts
        )

    def check_files(self, split: Split) -> None:
        for take in self.takes(split):
            self.check_take(take)
            if not (split == "train" and self.labels):
                mocap_files(self.download, take)

    def _files(self) -> list[Count]:
        takes, cameras = self.download.takes(), COLOUR_CAMERAS
        motions = [[take.mocap(f"{take.action}_1.{kind}") for kind in ("c3d", "mat")] for take in takes]
        return [
            self._count("videos", [[take.video(camera)] for take in takes for camera in cameras]),
            self._count("sync files", [[take.sync(camera)] for take in takes for camera in cameras + GREY_CAMERAS]),
            self._count("calibrations", sorted({(take.calibration(c),) for take in takes for c in cameras})),
            self._count("motion captures", motions),
        ]

    def inventory(self) -> list[Count]:
        takes, counts = self.download.takes(), self._files()
        if not any(count.missing for count in counts):
            counts.append(Count("frames", sum(len(take.frames(part)) for take in takes for part in (True, False))))
            is_valid = [joints_at(self.download, take, np.arange(FIRST_FRAME, take.last + 1))[1] for take in takes]
            counts.append(Count("of which have no valid mocap", int((~np.concatenate(is_valid)).sum())))
        return counts

    def _count(self, what: str, files: Sequence[Sequence[str]]) -> Count:
        """Each file has the names that it may go by."""
        missing = [names[0] for names in files if not self.download.find(*names)]
        return Count(what, len(files) - len(missing), len(files), missing)

    def examples(self) -> Iterator[Example]:
        if not any(count.missing for count in self._files()):
            crops = self.crops("test")
            for crop in map(crops.__getitem__, np.linspace(0, len(crops) - 1, min(_EXAMPLES, len(crops)), dtype=int)):
                yield crop.pixels, crop.joints_uvd[:, :2], crop.labelled  # type: ignore[misc]
