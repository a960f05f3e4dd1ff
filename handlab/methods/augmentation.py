"""Geometric augmentation of depth crops. It moves the crop's camera, so labels need no change."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.geometry import CropWindow
from handlab.geometry.rng import Rng


@dataclass(frozen=True)
class CropAugmentation:
    """The defaults are DSF's.

    Attributes:
        roll_degrees: Largest turn in the picture.
        shift_mm: Largest move of the centre along each axis.
        scale: Largest change of the cube's side, as a share.
        mode: `one` gives each sample one of those three or none; `all` gives it all three.
    """

    roll_degrees: float = 180.0
    shift_mm: float = 10.0
    scale: float = 0.2
    mode: Literal["one", "all"] = "one"

    def crops(self, batch: DepthBatch, size: int, aimed: bool, rng: Rng) -> tuple[Tensor, CropWindow]:
        """The batch's augmented (B, size, size) crops, and their cameras."""
        window = self.window(batch.centre_xyz_mm, batch.cube_mm, aimed, rng)
        return window.cut(batch.depth_mm, batch.intrinsics, size), window

    def window(self, centre_xyz_mm: Tensor, cube_mm: Tensor, aimed: bool, rng: Rng) -> CropWindow:
        count = len(cube_mm)
        chosen = rng.integers(4, count) == torch.arange(3, device=rng.device)[:, None]
        rolled, shifted, scaled = chosen | (self.mode == "all")
        return CropWindow.around(
            centre_xyz_mm + rng.uniform(-self.shift_mm, self.shift_mm, count, 3) * shifted[:, None],
            cube_mm * (1 + rng.uniform(-self.scale, self.scale, count) * scaled),
            aimed,
            rng.uniform(-self.roll_degrees, self.roll_degrees, count).deg2rad() * rolled,
        )


def plain_crops(batch: DepthBatch, size: int, aimed: bool) -> tuple[Tensor, CropWindow]:
    """The crops that are scored, and their cameras."""
    window = CropWindow.around(batch.centre_xyz_mm, batch.cube_mm, aimed)
    return window.cut(batch.depth_mm, batch.intrinsics, size), window
