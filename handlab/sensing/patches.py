"""Rectangles of a depth frame's own pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth

_NEAREST_SHARE = 0.1  # flying pixels are fewer than this share of a box


class Patch(NamedTuple):
    """The pixels around a (3,) centre, and their own (4,) fx, fy, cx and cy."""

    depth_mm: Depth
    intrinsics: NDArray[np.float32]
    centre_xyz_mm: NDArray[np.float32]

    def points(self, most: int | None = None) -> NDArray[np.float32]:
        """(N, 3) its readings, or about so many of them."""
        pixels = np.flatnonzero(self.depth_mm)
        rows, columns = np.divmod(pixels[:: len(pixels) // most + 1 if most else 1], self.depth_mm.shape[1])
        (fx, fy, cx, cy), z = self.intrinsics, self.depth_mm[rows, columns]
        return np.stack([(columns - cx) / fx * z, (rows - cy) / fy * z, z], axis=1, dtype=np.float32)

    def depth_at(self, points_xyz_mm: NDArray[np.float32]) -> Depth:
        """What was read in the direction of each of (N, 3) points, with 0 outside the patch."""
        pixels = (points_xyz_mm[:, :2] / points_xyz_mm[:, 2:] * self.intrinsics[:2] + self.intrinsics[2:]).round()
        is_inside = ((pixels >= 0) & (pixels < self.depth_mm.shape[::-1])).all(1)
        columns, rows = np.where(is_inside, pixels.T, 0).astype(int)
        return self.depth_mm[rows, columns] * is_inside


def cut_patch(depth_mm: Depth, camera: Camera, centre_xyz_mm: NDArray[np.float32], reach_mm: float) -> Patch:
    """The smallest rectangle that holds what is within reach of the centre, with all behind that cleared."""
    x, y, z = centre_xyz_mm
    left, right = (max(round((x + side) / z * camera.fx + camera.cx), 0) for side in (-reach_mm, reach_mm))
    top, bottom = (max(round((y + side) / z * camera.fy + camera.cy), 0) for side in (-reach_mm, reach_mm))
    window = depth_mm[top : bottom + 1, left : right + 1]
    kept = (window > 0) & (window <= z + reach_mm)
    rows, columns = np.flatnonzero(kept.any(1)), np.flatnonzero(kept.any(0))
    if not len(rows):
        return Patch(np.zeros((1, 2), np.float32), np.array(camera.intrinsics, np.float32), centre_xyz_mm)
    patch = (window * kept)[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    intrinsics = np.subtract(camera.intrinsics, (0, 0, left + columns[0], top + rows[0]), dtype=np.float32)
    return Patch(patch, intrinsics, centre_xyz_mm)


class Box(NamedTuple):
    """Pixels of a frame."""

    left: float
    top: float
    width: float
    height: float

    def holds(self, point_xyz_mm: NDArray[np.float32], camera: Camera) -> bool:
        x, y, z = point_xyz_mm
        across, down = x / z * camera.fx + camera.cx - self.left, y / z * camera.fy + camera.cy - self.top
        return bool(0 <= across < self.width and 0 <= down < self.height)

    def middle(self, depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
        """The point in its middle, at the depth of the nearest thing in it."""
        left, top, right, bottom = (
            max(round(edge), 0) for edge in (*self[:2], self.left + self.width, self.top + self.height)
        )
        window = depth_mm[top:bottom, left:right]
        if not window.any():
            return None
        x, y = (left + window.shape[1] / 2 - camera.cx) / camera.fx, (top + window.shape[0] / 2 - camera.cy) / camera.fy
        return (np.array([x, y, 1]) * np.quantile(window[window > 0], _NEAREST_SHARE)).astype(np.float32)
