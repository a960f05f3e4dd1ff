"""Carries a mask from a coarse crop to the sensor's own pixels."""

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.crops import CropWindow, foreground
from handlab.geometry.filters import farthest_around, nearest_around
from handlab.geometry.precision import full_precision
from handlab.ops.pinhole import turned_rays

_SLACK_MM = 6.0
_NOWHERE = 1e3


@torch.no_grad()
@full_precision
def isolated(depth_mm: Tensor, intrinsics: Tensor, window: CropWindow, crop: Tensor, mask: Tensor) -> Tensor:
    """(B, H, W) depth with only what the (B, S, S) `mask` picks out of the `crop` that `window` cut from it.

    One frame may have several masks. A cell at an outline covers pixels of both surfaces. So a pixel is kept if its
    depth lies among those of the chosen cells around it, unless it is on the surface of an unchosen cell.
    """
    x, y, z = turned_rays(intrinsics, (depth_mm.shape[1], depth_mm.shape[2]), window.rotation)
    centre_x, centre_y, centre_z = (window.centre_xyz_mm[..., None, None] / window.unit_mm[:, None]).unbind(1)
    grid = torch.stack([x / z * centre_z - centre_x, y / z * centre_z - centre_y], dim=-1)
    depth, slack = depth_mm * z / window.unit_mm - centre_z, _SLACK_MM / window.unit_mm

    mask = mask & foreground(crop) & (crop > -1)
    nearest, farthest = nearest_around(crop.where(mask, _NOWHERE)), farthest_around(crop.where(mask, -_NOWHERE))
    cells = torch.stack([nearest - slack, farthest + slack, crop.where(~mask, _NOWHERE)], dim=1)
    low, high, unchosen = F.grid_sample(
        cells, grid.expand(len(cells), -1, -1, -1), "nearest", align_corners=False
    ).unbind(1)
    return depth_mm * ((depth > low) & (depth < high) & ((depth - unchosen).abs() > slack))
