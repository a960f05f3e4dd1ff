"""The poses of three cameras, from points that they all see."""

import torch
from torch import Tensor

from handlab.errors import DegenerateError
from handlab.geometry.triangulation import triangulate
from handlab.geometry.trifocal import fundamental_matrices, homogeneous

_QUARTER_TURN = ((0.0, -1.0, 0.0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0))


def metric_cameras(tensor: Tensor, rays: Tensor) -> Tensor:
    """(3, 3, 4) cameras [R | t], from the trifocal tensor of rays and (N, 3, 2) rays that agree with it.

    The first camera is the world's frame, and the second is 1 away. Only a known length can fix that scale.
    """
    origin, essentials = torch.eye(3, 4).to(tensor), fundamental_matrices(tensor)
    second, third = (_in_front(essentials[view - 1], origin, rays[:, [0, view]]) for view in (1, 2))
    # Each pair has its own scale. The third camera's is the one at which it sees the first pair's points.
    points, is_valid = triangulate(rays[:, :2], torch.stack([origin, second]))
    sight = homogeneous(rays[is_valid, 2])
    moved, turned = (
        torch.linalg.cross(sight, third[None, :, 3]),
        torch.linalg.cross(sight, points[is_valid] @ third[:, :3].T),
    )
    third[:, 3] *= -(torch.linalg.vecdot(moved, turned) / moved.square().sum(1)).nanmedian()
    return torch.stack([origin, second, third])


def _in_front(essential: Tensor, origin: Tensor, rays: Tensor) -> Tensor:
    """Of an essential matrix's four cameras, the one that has the points in front of it and of the first."""
    (left, _, right), turn = torch.linalg.svd(essential), essential.new_tensor(_QUARTER_TURN)
    rotations = [left @ either @ right * (left @ right).det() for either in (turn, turn.T)]
    cameras = [torch.cat([rotation, sign * left[:, 2:]], dim=1) for rotation in rotations for sign in (1, -1)]
    counts = [int(triangulate(rays, torch.stack([origin, camera]))[1].sum()) for camera in cameras]
    if 2 * max(counts) <= len(rays):
        raise DegenerateError("No placing of the cameras has most points in front of them. Check their intrinsics.")
    return cameras[counts.index(max(counts))]
