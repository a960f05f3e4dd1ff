"""The DataModules' base for a user's own recording, and the one for frames with no labels."""

import json
import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from datamodules.base import Count, Split
from datamodules.catalogue import DEPTH_FOLDER, is_simulated
from datamodules.depth.base import DepthDataModule, DepthFrames, Example
from datamodules.depth.cache import FrameSet, PatchCache, find_hand
from handlab.errors import InputError, require_positive
from handlab.sensing.cameras import Camera, as_camera
from handlab.sensing.depth import Depth, undistorted
from handlab.sensing.recordings import FrameFile, list_frames
from handlab.sequences import subsampled
from handlab.skeletons import Skeleton

_EXAMPLES = 8
_log = logging.getLogger(__name__)


class RecordingDataModule(DepthDataModule):
    """Anything that `handlab predict` reads, of which the end is held out.

    Attributes:
        is_checked: Its unit and camera are known to be right.
    """

    root: Path
    camera: Camera
    depth_scale: float | None
    held_out: float
    is_checked = False

    @property
    @abstractmethod
    def frames(self) -> DepthFrames:
        """The whole recording."""

    @abstractmethod
    def check_side(self, side: str) -> None:
        """The hands that were tried all look like this side's."""

    def check_settings(self) -> None:
        require_positive(cube_mm=self.cube_mm)
        if not 0 <= self.held_out <= 1:
            raise InputError(f"held_out is a share from 0 to 1, not {self.held_out}.")

    def read(self, frame: FrameFile, is_left: bool) -> tuple[Depth, Camera] | None:
        """So that the hand looks like a right hand."""
        try:
            depth_mm = undistorted(frame.read(self.depth_scale, self.camera), self.camera)
        except InputError as error:
            _log.warning("Left out %s", error)
            return None
        return (depth_mm[:, ::-1], self.camera.mirrored(depth_mm.shape[1])) if is_left else (depth_mm, self.camera)

    def cached(
        self, name: str, files: list[FrameFile], is_left: Sequence[bool], centres: NDArray[np.float32] | None = None
    ) -> DepthFrames:
        name = f"{self.root.resolve()}, {self.camera}, {name}, scale {self.depth_scale}, cube {self.cube_mm}"
        paths, cubes_mm = [file.path for file in files], np.full(len(files), self.cube_mm, np.float32)
        reader = repr([(file.name, bool(left)) for file, left in zip(files, is_left, strict=True)])
        frames = FrameSet(
            name,
            paths,
            lambda row: self.read(files[row], is_left[row]),
            cubes_mm,
            centres,
            find_hand,
            reader,
            isolates=True,
        )
        return DepthFrames(PatchCache(frames), range(len(files)), cubes_mm)

    def training_size(self) -> int:
        return round(len(list_frames(self.root)) * (1 - self.held_out))

    def open_split(self, split: Split) -> list[DepthFrames]:
        training, held_out = self.frames.split_off(round(self.held_out * len(self.frames.frames)))
        return [training if split == "train" else held_out]

    def split_name(self, split: Split) -> str:
        return f"first {1 - self.held_out:.0%}" if split == "train" else f"last {self.held_out:.0%}"


class DepthFolderDataModule(RecordingDataModule):
    """Frames with no hand, and files that cannot be read, are left out and counted.

    Args:
        camera: A preset's name, a calibration file, or fx,fy,cx,cy.
        hand: How the hand looks in the frames, as `handlab predict` reports it. Left hands are mirrored.
        root: The folder, or one stack: `$HANDLAB_DATA/depth-folder`, else `data/depth-folder`, by default.
        depth_scale: Millimetres in one stored unit, where frames are not in millimetres or metres.
        held_out: Share of the frames, from the end, to validate and test on and not to train on.
        cube_mm: Side of the crop's cube.
        hands: In place of `hand` and the detector, the file in which `handlab adapt` lists the frames to use.
    """

    def __init__(
        self,
        camera: str,
        hand: Literal["left", "right"] | None = None,
        root: str | None = None,
        depth_scale: float | None = None,
        held_out: float = 0.2,
        cube_mm: float = 250.0,
        hands: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if hand is None and hands is None:
            raise InputError("Give --data.hand, left or right, as `handlab predict` reports it.")
        self.camera, self.hand, self.hands, self._given_root = as_camera(camera), hand, hands, root
        self.depth_scale, self.held_out, self.cube_mm = depth_scale, held_out, cube_mm
        self.is_checked = hands is not None
        self.check_settings()

    @cached_property
    def root(self) -> Path:  # type: ignore[override]
        is_stack = self._given_root is not None and Path(self._given_root).is_file()
        return (Path(str(self._given_root)) if is_stack else DEPTH_FOLDER.locate(self._given_root)).absolute()

    @cached_property
    def frames(self) -> DepthFrames:
        frames, centres = list_frames(self.root, report=self.hands is None), None
        is_left = [self.hand == "left"] * len(frames)
        if self.hands is not None:
            listed = json.loads(Path(self.hands).read_bytes())["hands"]
            frames = [frame for frame in frames if frame.name in listed]
            is_left = [listed[frame.name][0] == "left" for frame in frames]
            centres = np.array([listed[frame.name][1:] for frame in frames], np.float32)
            centres[is_left, 0] *= -1
        return self.cached(f"{self.hand} hand", frames, is_left, centres)

    def check_side(self, side: str) -> None:
        if side != self.hand:
            _log.warning("The hands in %s look like %s hands, and --data.hand is %s.", self.root, side, self.hand)

    def describe(self, split: Split) -> dict[str, Any]:
        return {
            "data": DEPTH_FOLDER.name,
            "simulated": is_simulated(self.root),
            "split": f"{self.split_name(split)} of the frames",
            "joints": "no labels",
            "centres": "detector" if self.hands is None else "earlier predictions",
        }

    def check_files(self, split: Split) -> None:
        list_frames(self.root)

    def inventory(self) -> list[Count]:
        return [Count("frames", len(list_frames(self.root, report=True)))]

    def examples(self) -> Iterator[Example]:
        """With no labels to draw, a dot marks the detector's centre."""
        for frame in subsampled(list_frames(self.root), _EXAMPLES):
            if (read := self.read(frame, self.hand == "left")) and (centre := find_hand(*read)) is not None:
                yield Example(*read, centre[None], Skeleton("centre", ("centre",)))
