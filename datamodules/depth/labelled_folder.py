"""The DataModule for a user's own depth frames with a table of their joints."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from datamodules.base import Count, Split
from datamodules.catalogue import LABELLED_DEPTH, is_simulated
from datamodules.depth.base import DepthFrames, Example
from datamodules.depth.folder import RecordingDataModule
from datamodules.formats.joint_tables import read_joint_table, read_sides
from handlab.errors import InputError
from handlab.outputs.tables import FRAMES_NAME, JOINTS_NAME
from handlab.sensing import calibration
from handlab.sensing.cameras import as_camera
from handlab.sensing.recordings import FrameFile, list_frames
from handlab.sequences import subsampled

_EXAMPLES = 8
_FARTHEST_MM = 150.0  # between the centre of the hand that was found and the middle of its labels


class LabelledDepthDataModule(RecordingDataModule):
    """The frames that its joints.csv labels. Those in which the labelled hand is not found are left out and counted.

    Args:
        root: The folder: `$HANDLAB_DATA/labelled-depth`, else `data/labelled-depth`, by default.
        camera: A preset's name, a calibration file, or fx,fy,cx,cy. By default, the file `camera.*` in the folder.
        hand: How the hand looks in the frames. By default, as any frames.csv says, and otherwise right.
        depth_scale: Millimetres in one stored unit, where frames are not in millimetres or metres.
        held_out: Share of the labelled frames, from the end, to test on and not to train on.
        cube_mm: Side of the crop's cube.
    """

    def __init__(
        self,
        root: str | None = None,
        camera: str | None = None,
        hand: Literal["left", "right"] | None = None,
        depth_scale: float | None = None,
        held_out: float = 0.2,
        cube_mm: float = 250.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.depth_scale, self.held_out, self.cube_mm = depth_scale, held_out, cube_mm
        self.check_settings()
        self.root = LABELLED_DEPTH.locate(root).absolute()
        self.camera = as_camera(camera or self._camera_file())
        self.table = read_joint_table(self.root / JOINTS_NAME)
        self.skeleton, self.has_gaps = self.table.skeleton, bool(np.isnan(self.table.joints_xyz_mm).any())
        sides = read_sides(path) if not hand and (path := self.root / FRAMES_NAME).is_file() else {}
        self._knows_sides = bool(hand or sides)
        self._is_left = [sides.get(frame, hand) == "left" for frame in self.table.frames]
        self._joints_xyz_mm = self.table.joints_xyz_mm.copy()
        self._joints_xyz_mm[self._is_left, :, 0] *= -1

    def _camera_file(self) -> str:
        files = [path for suffix in calibration.SUFFIXES if (path := self.root / f"camera{suffix}").is_file()]
        if len(files) != 1:
            raise InputError(f"{self.root} needs one calibration file, such as camera.json. Or give the camera.")
        return str(files[0])

    @cached_property
    def _files(self) -> list[FrameFile | None]:
        """For each labelled frame."""
        files = list_frames(self.root)
        named = {file.name.casefold(): file for file in files} | {file.name: file for file in files}
        return [named.get(frame) or named.get(frame.casefold()) for frame in self.table.frames]

    def check_files(self, split: Split) -> None:
        if missing := self.inventory()[0].missing:
            raise InputError(
                f"{JOINTS_NAME} labels {len(missing)} frame(s) that {self.root} lacks, such as {missing[0]}. "
                f"Name each by its path in that folder, as in {list_frames(self.root)[0].name}."
            )
        if len(set(self._files)) < len(self._files):
            raise InputError(f"{self.root / JOINTS_NAME} spells a frame's name in two ways.")

    @cached_property
    def frames(self) -> DepthFrames:
        self.check_files("train")
        frames = self.cached("labelled", [file for file in self._files if file], self._is_left)
        centres = frames.cache.centres_xyz_mm.copy()
        centres[np.linalg.norm(centres - np.nanmean(self._joints_xyz_mm, 1), axis=1) > _FARTHEST_MM] = np.nan
        if np.isnan(centres).all():
            raise InputError(
                f"No hand in {self.root} was found within {_FARTHEST_MM:.0f} mm of its labels. They must be "
                "millimetres from the depth camera, with x to the right, y down and z ahead."
            )
        return replace(frames, joints_xyz_mm=self._joints_xyz_mm, skeleton=self.skeleton, centres_xyz_mm=centres)

    def open_split(self, split: Split) -> list[DepthFrames]:
        """There is no validation split, so that nothing is chosen on the test's frames."""
        return [] if split == "val" else super().open_split(split)

    def check_side(self, side: str) -> None:
        if side == "left" and not self._knows_sides:
            raise InputError(f"The hands in {self.root} look like left hands. Give --data.hand, left or right.")

    def describe(self, split: Split) -> dict[str, Any]:
        return {
            "data": LABELLED_DEPTH.name,
            "simulated": is_simulated(self.root),
            "split": f"{self.split_name(split)} of the labelled frames",
            "joints": self.table.skeleton.name,
            "centres": "detector",
        }

    def inventory(self) -> list[Count]:
        missing = [frame for frame, file in zip(self.table.frames, self._files, strict=True) if file is None]
        return [Count("labelled frames", len(self._files) - len(missing), len(self._files), missing)]

    def examples(self) -> Iterator[Example]:
        for row in subsampled(range(len(self._files)), _EXAMPLES):
            if (file := self._files[row]) and (read := self.read(file, self._is_left[row])):
                yield Example(*read, self._joints_xyz_mm[row], self.table.skeleton)
