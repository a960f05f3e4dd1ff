"""The NYU DataModule."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import roma
import torch
from numpy.typing import NDArray

from datamodules import nyu_files
from datamodules.catalogue import NYU, is_simulated
from datamodules.depth import Count, DepthDataModule, DepthFrames, Example, Split
from datamodules.patch_cache import FrameSet, PatchCache
from handlab.errors import InputError, require_positive
from handlab.skeletons import NYU11, NYU14, NYU36


class NYUDataModule(DepthDataModule):
    """Trains on NYU's first view and tests on up to three.

    Args:
        root: The dataset's folder: `$HANDLAB_DATA/nyu`, else `data/nyu`, by default.
        joints: The usual 14, or DSF's 11, which leave out the wrist and the palm.
        test_views: How many of the views to test on, from the first.
        centres: `auto` takes V2V-PoseNet's files where they are present, and the hand finder's otherwise.
        cube_mm: Side of the crop's cube. The second test subject's is five sixths of it.
        validation_frames: Hold this many out from the end of the training split. NYU has no such split.
    """

    def __init__(
        self,
        root: str | None = None,
        joints: Literal[14, 11] = 14,
        test_views: Literal[1, 2, 3] = 3,
        centres: Literal["auto", "published", "found"] = "auto",
        cube_mm: float = 250.0,
        validation_frames: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_positive(cube_mm=cube_mm)
        self._given_root, self.skeleton = root, {14: NYU14, 11: NYU11}[joints]
        self.test_views, self.centres = test_views, centres
        self.cube_mm, self.validation_frames = cube_mm, validation_frames

    @cached_property
    def root(self) -> Path:
        return NYU.locate(self._given_root).resolve()

    def open_split(self, split: Split) -> list[DepthFrames]:
        if split == "test":
            return self._open_folder("test", self.test_views)
        training, validation = self._training_folder.split_off(self.validation_frames)
        return [training if split == "train" else validation]

    @cached_property
    def _training_folder(self) -> DepthFrames:
        return self._open_folder("train", 1)[0]

    def _open_folder(self, folder: str, view_count: int) -> list[DepthFrames]:
        joints = nyu_files.read_joints(self.root / folder)
        rows = range(joints.shape[1])
        cubes_mm = np.full(len(rows), self.cube_mm, np.float32)
        if folder == "test":
            cubes_mm[nyu_files.SECOND_SUBJECT_FROM :] *= nyu_files.SECOND_SUBJECT_SCALE
        published = self._published_centres(folder)
        centres = nyu_files.read_centres(published, joints[0]) if published else None
        scored = NYU36.indices(self.skeleton.joints)

        views: list[DepthFrames] = []
        for view, paths in enumerate(nyu_files.frame_paths(self.root / folder, view_count, len(rows))):
            if view:
                centres = _carry(views[0].cache.centres_xyz_mm, joints[0], joints[view])
            name = f"{self.root / folder} view {view + 1}, cube {self.cube_mm}, centres {published}"
            cache = PatchCache(FrameSet(name, paths, nyu_files.read_frame, cubes_mm, centres))
            views.append(DepthFrames(cache, rows, cubes_mm, view, joints[view][:, scored], self.skeleton))
        return views

    def _published_centres(self, folder: str) -> Path | None:
        path = None if self.centres == "found" else nyu_files.find_centres(self.root, folder)
        if path is None and self.centres == "published":
            raise InputError(
                f"{self.root / folder} has no center_{folder}_refined.txt. "
                "Get it from V2V-PoseNet's release, or set --data.centres to found."
            )
        return path

    def describe(self, split: Split) -> dict[str, Any]:
        folder, views = "test" if split == "test" else "train", len(self.views(split))
        centres = "V2V-PoseNet's" if self._published_centres(folder) else "hand finder"
        if views > 1:
            centres += "; carried to the side views by a rigid fit between the views' labels"
        return {
            "data": NYU.name,
            "simulated": is_simulated(self.root),
            "split": f"{split}, view 1" if views == 1 else f"{split}, views 1 to {views}",
            "joints": self.skeleton.name,
            "centres": centres,
        }

    def check_files(self, split: Split) -> None:
        folder, views = ("test", self.test_views) if split == "test" else ("train", 1)
        joints = nyu_files.read_joints(self.root / folder)[0]
        nyu_files.frame_paths(self.root / folder, views, len(joints))
        if published := self._published_centres(folder):
            nyu_files.read_centres(published, joints)

    def inventory(self) -> list[Count]:
        counts = []
        for folder, views in (("train", 1), ("test", nyu_files.VIEWS)):
            files = nyu_files.files_in(self.root / folder)
            has_labels = nyu_files.LABELS_NAME in files
            joints = nyu_files.read_joints(self.root / folder)[0] if has_labels else np.empty((0, 36, 3), np.float32)
            expected = len(joints) if has_labels and is_simulated(self.root) else nyu_files.FRAMES[folder]
            counts.append(
                Count(f"{folder} labels", len(joints), expected, [] if has_labels else [nyu_files.LABELS_NAME])
            )
            for view in range(views):
                missing = [name for row in range(expected) if (name := nyu_files.frame_name(view, row)) not in files]
                counts.append(Count(f"{folder} frames, view {view + 1}", expected - len(missing), expected, missing))
            path = nyu_files.find_centres(self.root, folder)
            centres = len(nyu_files.read_centres(path, joints)) if path and has_labels else 0
            counts.append(Count(f"{folder} published centres (optional)", centres))
        return counts

    def examples(self) -> Iterator[Example]:
        scored = NYU36.indices(self.skeleton.joints)
        for folder, view in (("train", 0), ("test", 0), ("test", 1), ("test", 2)):
            files = nyu_files.files_in(self.root / folder)
            joints = nyu_files.read_joints(self.root / folder)[view] if nyu_files.LABELS_NAME in files else []
            for row in (0, len(joints) - 1):
                if len(joints) and (path := files.get(nyu_files.frame_name(view, row))):
                    yield Example(*nyu_files.read_frame(path), joints[row][scored], self.skeleton)


def _carry(
    centres: NDArray[np.float32], source_joints: NDArray[np.float32], target_joints: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Move centres into another view. NYU ships no extrinsics, so each frame's labels stand in for them."""
    rotation, shift = roma.rigid_points_registration(torch.from_numpy(source_joints), torch.from_numpy(target_joints))
    return np.einsum("nij,nj->ni", rotation.numpy(), centres) + shift.numpy()
