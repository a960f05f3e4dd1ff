"""The DataModule for a user's own unlabelled depth frames."""

import logging
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from datamodules.catalogue import DEPTH_FOLDER, is_simulated
from datamodules.depth import Count, DepthDataModule, DepthFrames, Example, Split
from datamodules.patch_cache import FrameSet, PatchCache
from handlab.errors import InputError, require_positive
from handlab.sensing.cameras import Camera, as_camera
from handlab.sensing.finder import find_hand
from handlab.sensing.frames import Depth, list_frames, read_depth
from handlab.skeletons import Skeleton

_EXAMPLES = 8
_log = logging.getLogger(__name__)


class DepthFolderDataModule(DepthDataModule):
    """Frames with no hand, and files that cannot be read, are left out and counted.

    Args:
        camera: A preset's name, or fx,fy,cx,cy.
        hand: How the hand looks in the frames, as `handlab predict` reports it. Left hands are mirrored.
        root: The folder: `$HANDLAB_DATA/depth-folder`, else `data/depth-folder`, by default.
        depth_scale: Millimetres in one stored unit, where frames are not in millimetres or metres.
        held_out: Share of the frames, from the end, to validate and test on and not to train on.
        cube_mm: Side of the crop's cube.
    """

    def __init__(
        self,
        camera: str,
        hand: Literal["left", "right"],
        root: str | None = None,
        depth_scale: float | None = None,
        held_out: float = 0.2,
        cube_mm: float = 250.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require_positive(cube_mm=cube_mm)
        if not 0 <= held_out <= 1:
            raise InputError(f"held_out is a share from 0 to 1, not {held_out}.")
        self.camera, self.hand, self._given_root = as_camera(camera), hand, root
        self.depth_scale, self.held_out, self.cube_mm = depth_scale, held_out, cube_mm

    @cached_property
    def root(self) -> Path:
        return DEPTH_FOLDER.locate(self._given_root).resolve()

    @cached_property
    def _frames(self) -> DepthFrames:
        paths = list(list_frames(self.root).values())
        cubes_mm = np.full(len(paths), self.cube_mm, np.float32)
        name = f"{self.root}, {self.camera}, {self.hand} hand, scale {self.depth_scale}, cube {self.cube_mm}"
        return DepthFrames(PatchCache(FrameSet(name, paths, self._read, cubes_mm)), range(len(paths)), cubes_mm)

    def _read(self, path: Path) -> tuple[Depth, Camera] | None:
        try:
            depth_mm = read_depth(path, self.depth_scale, self.camera)
        except InputError as error:
            _log.warning("Left out %s", error)
            return None
        if self.hand == "left":
            return depth_mm[:, ::-1], self.camera.mirrored(depth_mm.shape[1])
        return depth_mm, self.camera

    def open_split(self, split: Split) -> list[DepthFrames]:
        training, held_out = self._frames.split_off(round(self.held_out * len(self._frames.frames)))
        return [training if split == "train" else held_out]

    def describe(self, split: Split) -> dict[str, Any]:
        part = f"first {1 - self.held_out:.0%}" if split == "train" else f"last {self.held_out:.0%}"
        return {
            "data": DEPTH_FOLDER.name,
            "simulated": is_simulated(self.root),
            "split": f"{part} of the frames",
            "joints": "no labels",
            "centres": "hand finder",
        }

    def check_files(self, split: Split) -> None:
        list_frames(self.root)

    def inventory(self) -> list[Count]:
        return [Count("frames", len(list_frames(self.root)))]

    def examples(self) -> Iterator[Example]:
        """With no labels to draw, a dot marks the hand finder's centre."""
        paths = list(list_frames(self.root).values())
        for path in paths[:: -(-len(paths) // _EXAMPLES)]:
            if (frame := self._read(path)) and (centre := find_hand(*frame)) is not None:
                yield Example(*frame, centre[None], Skeleton("centre", ("centre",)))
