"""Finds the hand in a depth frame, as the free end of the nearest thing that is shaped like a limb."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth

RANGE_MM = (100.0, 1500.0)
_WORKING_FOCAL = 150  # frames are subsampled to about this focal length: 5 mm a pixel at 750 mm
_SAME_SURFACE_MM = 20.0
_VOXEL_MM = 14.0
_LIMB_REACH_MM = 270.0
_HAND_REACH_MM = 135.0
_HAND_AREA_MM2 = (1500.0, 19000.0)
_MAX_LIMB_AREA_MM2 = 48000.0
_MAX_BORDER_MM = 110.0  # a longer stretch along the edge of the frame is furniture or the floor
_SKIN_TO_BONE_MM = 10.0
_NEAR_MM = 110.0
_MAX_LIMBS = 8


class Box(NamedTuple):
    """Pixels of a frame."""

    left: float
    top: float
    width: float
    height: float

    def holds(self, points_xyz_mm: NDArray[np.float32], camera: Camera) -> NDArray[np.bool_]:
        x, y, z = points_xyz_mm.T
        across, down = x / z * camera.fx + camera.cx - self.left, y / z * camera.fy + camera.cy - self.top
        return (across >= 0) & (across < self.width) & (down >= 0) & (down < self.height)


class Candidate(NamedTuple):
    """Two with the same `limb` are its two ends, so at most one of them is a hand."""

    centre_xyz_mm: NDArray[np.float32]
    limb: int


class _Cloud(NamedTuple):
    points: NDArray[np.float32]
    areas: NDArray[np.float32]
    at_border: NDArray[np.bool_]

    def where(self, keep: NDArray[np.bool_]) -> "_Cloud":
        return _Cloud(self.points[keep], self.areas[keep], self.at_border[keep])


def find_hand(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """The rough centre of the likeliest hand as x, y and z in millimetres, or None if nothing could be one."""
    return next((candidate.centre_xyz_mm for candidate in hand_candidates(depth_mm, camera)), None)


def hand_candidates(depth_mm: Depth, camera: Camera) -> Iterator[Candidate]:
    """Each thing that could be a hand, nearest first. Each is looked for only when it is asked for."""
    cloud = _solid_points(depth_mm, camera)
    untried, cut_off, whole = cloud.points[:, 2] < RANGE_MM[1], [], set()
    for limb in range(_MAX_LIMBS):
        if not untried.any():
            break
        nearest = cloud.points[np.where(untried, cloud.points[:, 2], np.inf).argmin()]
        for joined, hand in _ends(cloud, nearest):
            untried &= ~joined
            # The edge of a desk looks like a hand that is partly out of the frame, so whole ones come first.
            if hand is not None and hand.at_border.any():
                cut_off.append(Candidate(_centre(hand), limb))
            elif hand is not None:
                yield Candidate(_centre(hand), limb)
                whole.add(limb)
    yield from (end for end in cut_off if end.limb not in whole)  # an arm that leaves the frame ends in no hand there


def _ends(cloud: _Cloud, nearest: NDArray[np.float32]) -> Iterator[tuple[NDArray[np.bool_], _Cloud | None]]:
    """The limb's near end, and then its far end, which is the hand when the elbow is nearer. Each with its points."""
    joined = _joined_to(nearest, cloud.points)
    limb = cloud.where(joined)
    # The arm leaves through the edge of the reach or of the frame, and the hand is at the other end.
    leaving = limb.points[_squared_distances(limb.points, nearest) > (_LIMB_REACH_MM - _VOXEL_MM) ** 2]
    yield joined, _hand_of(limb, leaving if len(leaving) else limb.points[limb.at_border], nearest)
    if len(leaving) and limb.areas.sum() < 2 * _MAX_LIMB_AREA_MM2:
        exit_point = leaving[_squared_distances(leaving, leaving.mean(0)).argmin()]
        onward = _joined_to(exit_point, cloud.points)
        stretch = cloud.where(onward & (_squared_distances(cloud.points, nearest) > _HAND_REACH_MM**2))
        goes_on = _squared_distances(cloud.points[onward & ~joined], exit_point) > (_LIMB_REACH_MM - _VOXEL_MM) ** 2
        if not goes_on.any() and (hand := _hand_of(stretch, nearest[None], nearest)) is not None:
            yield onward, hand


def centre_near(depth_mm: Depth, camera: Camera, place_xyz_mm: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """The centre of whatever lies at a place, for a hand that is expected there and touches something else."""
    return _centre_around(_solid_points(depth_mm, camera), place_xyz_mm)


def centre_in_box(depth_mm: Depth, camera: Camera, box: Box) -> NDArray[np.float32] | None:
    """The centre of the nearest thing in a box of pixels."""
    cloud = _solid_points(depth_mm, camera)
    cloud = cloud.where(box.holds(cloud.points, camera))
    return _centre_around(cloud, cloud.points[cloud.points[:, 2].argmin()]) if len(cloud.points) else None


def _centre_around(cloud: _Cloud, place: NDArray[np.float32]) -> NDArray[np.float32] | None:
    near = cloud.where(_squared_distances(cloud.points, place) < _NEAR_MM**2)
    return _centre(near) if near.areas.sum() >= _HAND_AREA_MM2[0] else None


def _squared_distances(points: NDArray[np.float32], place: NDArray[np.float32]) -> NDArray[np.float32]:
    x, y, z = (points[:, axis] - place[axis] for axis in range(3))
    return x * x + y * y + z * z


def _solid_points(depth_mm: Depth, camera: Camera) -> _Cloud:
    """Points within range, less the flying pixels, which have few neighbours at their own depth."""
    stride = max(round(camera.fx / _WORKING_FOCAL), 1)
    depth = np.ascontiguousarray(depth_mm[::stride, ::stride])
    neighbourhoods = np.lib.stride_tricks.sliding_window_view(np.pad(depth, 1, mode="edge"), depth.shape)
    support = np.zeros(depth.shape, np.uint8)
    for offset in np.ndindex(3, 3):
        support += np.abs(neighbourhoods[offset] - depth) < _SAME_SURFACE_MM
    # What lies just past the range is kept, or the near corner of a table would look like a thing of its own.
    rows, columns = np.nonzero((support >= 5) & (depth > RANGE_MM[0]) & (depth < RANGE_MM[1] + _LIMB_REACH_MM))
    z = depth[rows, columns]
    x, y = (columns * stride - camera.cx) / camera.fx * z, (rows * stride - camera.cy) / camera.fy * z
    at_border = (rows == 0) | (columns == 0) | (rows == depth.shape[0] - 1) | (columns == depth.shape[1] - 1)
    return _Cloud(np.stack([x, y, z], axis=1, dtype=np.float32), (z * stride) ** 2 / (camera.fx * camera.fy), at_border)


def _joined_to(seed: NDArray[np.float32], points: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Which points a path of occupied voxels links to the seed without leaving a limb's reach."""
    joined = _squared_distances(points, seed) < _LIMB_REACH_MM**2
    cells = np.floor((points[joined] - seed) / _VOXEL_MM).astype(int).T.copy()
    low = cells.min(1)
    voxels, occupied = tuple(cells - low[:, None]), np.zeros(cells.max(1) - low + 1, bool)
    occupied[voxels] = True
    labels, _ = ndimage.label(occupied, np.ones((3, 3, 3)))
    joined[joined] = labels[voxels] == labels[tuple(-low)]
    return joined


def _hand_of(limb: _Cloud, arm_points: NDArray[np.float32], nearest: NDArray[np.float32]) -> _Cloud | None:
    """The end of a limb that is farthest from these points of its arm, or else around its nearest point."""
    if limb.areas.sum() > _MAX_LIMB_AREA_MM2:
        return None
    end = limb.points[_squared_distances(limb.points, arm_points.mean(0)).argmax()] if len(arm_points) else nearest
    hand = limb.where(_squared_distances(limb.points, end) < _HAND_REACH_MM**2)
    border_mm = np.sqrt(hand.areas[hand.at_border]).sum()
    if border_mm > _MAX_BORDER_MM or not _HAND_AREA_MM2[0] <= hand.areas.sum() <= _HAND_AREA_MM2[1]:
        return None
    return hand


def _centre(hand: _Cloud) -> NDArray[np.float32]:
    surface = np.average(hand.points, axis=0, weights=hand.areas)
    return (surface * (1 + _SKIN_TO_BONE_MM / np.linalg.norm(surface))).astype(np.float32)


def centre_of_mass(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """The centre of a hand that is all that the frame shows, or None if it is empty."""
    cloud = _solid_points(depth_mm, camera)
    return _centre(cloud) if len(cloud.points) else None


class LimbDetector:
    """These rules, as the `Detector` that a tracker is handed."""

    candidates, centre_near, centre_in_box = (
        staticmethod(hand_candidates),
        staticmethod(centre_near),
        staticmethod(centre_in_box),
    )
