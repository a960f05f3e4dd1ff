"""Finds the hand in a depth frame, as the free end of the nearest thing that is shaped like a limb."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from handlab.sensing.cameras import Camera
from handlab.sensing.frames import Depth

RANGE_MM = (100.0, 1500.0)
_WORKING_FOCAL = 150  # frames are thinned to about this focal length: 5 mm a pixel at 750 mm
_SAME_SURFACE_MM = 20.0
_VOXEL_MM = 14.0
_LIMB_REACH_MM = 270.0
_HAND_REACH_MM = 135.0
_HAND_AREA_MM2 = (1500.0, 19000.0)
_MAX_LIMB_AREA_MM2 = 48000.0
_MAX_BORDER_MM = 110.0  # a longer stretch along the edge of the frame is furniture or the floor
_SKIN_TO_BONE_MM = 10.0
_MAX_CANDIDATES = 8


class _Cloud(NamedTuple):
    points: NDArray[np.float32]
    areas: NDArray[np.float32]
    at_border: NDArray[np.bool_]

    def where(self, keep: NDArray[np.bool_]) -> "_Cloud":
        return _Cloud(self.points[keep], self.areas[keep], self.at_border[keep])


def find_hand(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """The rough centre of the hand as x, y and z in millimetres, or None if nothing could be one."""
    cloud = _solid_points(depth_mm, camera)
    untried, cut_off = cloud.points[:, 2] < RANGE_MM[1], None
    for _ in range(_MAX_CANDIDATES):
        if not untried.any():
            break
        nearest = cloud.points[np.where(untried, cloud.points[:, 2], np.inf).argmin()]
        joined = _joined_to(nearest, cloud.points)
        untried &= ~joined
        if (hand := _hand_of(cloud.where(joined), nearest)) is None:
            continue
        if not hand.at_border.any():
            return _centre(hand)
        # The edge of a desk looks like a hand that is partly out of the frame, so a whole one comes first.
        cut_off = cut_off or hand
    return _centre(cut_off) if cut_off else None


def _solid_points(depth_mm: Depth, camera: Camera) -> _Cloud:
    """Points within range, less the flying pixels, which have few neighbours at their own depth."""
    stride = max(round(camera.fx / _WORKING_FOCAL), 1)
    depth = depth_mm[::stride, ::stride]
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(depth, 1, mode="edge"), depth.shape)
    support = (np.abs(neighbourhoods - depth) < _SAME_SURFACE_MM).sum((0, 1))
    # What lies just past the range is kept, or the near corner of a table would look like a thing of its own.
    rows, columns = np.nonzero((support >= 5) & (depth > RANGE_MM[0]) & (depth < RANGE_MM[1] + _LIMB_REACH_MM))
    z = depth[rows, columns]
    x, y = (columns * stride - camera.cx) / camera.fx * z, (rows * stride - camera.cy) / camera.fy * z
    at_border = (rows == 0) | (columns == 0) | (rows == depth.shape[0] - 1) | (columns == depth.shape[1] - 1)
    return _Cloud(np.stack([x, y, z], axis=1, dtype=np.float32), (z * stride) ** 2 / (camera.fx * camera.fy), at_border)


def _joined_to(seed: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which points a path of occupied voxels links to the seed without leaving a limb's reach."""
    joined = np.linalg.norm(points - seed, axis=1) < _LIMB_REACH_MM
    middle = int(_LIMB_REACH_MM / _VOXEL_MM) + 1
    voxels = tuple((np.floor((points[joined] - seed) / _VOXEL_MM).astype(int) + middle).T)
    occupied = np.zeros((2 * middle + 1,) * 3, bool)
    occupied[voxels] = True
    labels, _ = ndimage.label(occupied, np.ones((3, 3, 3)))
    joined[joined] = labels[voxels] == labels[middle, middle, middle]
    return joined


def _hand_of(limb: _Cloud, nearest: NDArray[np.float32]) -> _Cloud | None:
    if limb.areas.sum() > _MAX_LIMB_AREA_MM2:
        return None
    # The arm leaves through the edge of the reach or of the frame, and the hand is at the other end.
    leaving = np.linalg.norm(limb.points - nearest, axis=1) > _LIMB_REACH_MM - _VOXEL_MM
    leaving = leaving if leaving.any() else limb.at_border
    end = nearest
    if leaving.any():
        end = limb.points[np.linalg.norm(limb.points - limb.points[leaving].mean(0), axis=1).argmax()]
    hand = limb.where(np.linalg.norm(limb.points - end, axis=1) < _HAND_REACH_MM)
    border_mm = np.sqrt(hand.areas[hand.at_border]).sum()
    if border_mm > _MAX_BORDER_MM or not _HAND_AREA_MM2[0] <= hand.areas.sum() <= _HAND_AREA_MM2[1]:
        return None
    return hand


def _centre(hand: _Cloud) -> NDArray[np.float32]:
    surface = np.average(hand.points, axis=0, weights=hand.areas)
    return (surface * (1 + _SKIN_TO_BONE_MM / np.linalg.norm(surface))).astype(np.float32)
