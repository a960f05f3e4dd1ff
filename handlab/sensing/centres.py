"""The centre of a hand whose pixels are known."""

import numpy as np
from numpy.typing import NDArray

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth
from handlab.sensing.patches import Patch

_RANGE_MM = (100.0, 1770.0)
_WORKING_FOCAL = 150  # frames are subsampled to about this focal length: 5 mm a pixel at 750 mm
_SAME_SURFACE_MM = 20.0
_SKIN_TO_BONE_MM = 10.0


def centre_of_mass(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """Of a hand that is all that the frame shows, or None if it is empty. Flying pixels are left out."""
    stride = max(round(camera.fx / _WORKING_FOCAL), 1)
    depth = np.ascontiguousarray(depth_mm[::stride, ::stride])
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(depth, 1, mode="edge"), depth.shape)
    support = np.zeros(depth.shape, np.uint8)
    for offset in np.ndindex(3, 3):
        support += np.abs(neighbourhoods[offset] - depth) < _SAME_SURFACE_MM
    is_solid = (support >= 5) & (depth > _RANGE_MM[0]) & (depth < _RANGE_MM[1])
    return centre_of(Patch(depth * is_solid, np.divide(camera.intrinsics, stride), np.zeros(3, np.float32)).points())


def centre_of(points_xyz_mm: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """The mean of (N, 3) readings by their pixels' areas, moved from the skin to the bone."""
    if not len(points_xyz_mm):
        return None
    surface = np.average(points_xyz_mm, axis=0, weights=points_xyz_mm[:, 2].astype(float) ** 2)
    return (surface * (1 + _SKIN_TO_BONE_MM / np.linalg.norm(surface))).astype(np.float32)
