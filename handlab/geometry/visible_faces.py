"""Which face each pixel sees: a compiled search for CPUs, and a torch one for any device.

Both cast each pixel's ray at the faces whose bounding box holds it. Ray r passes through face (a, b, c)
when r . (b x c), r . (c x a) and r . (a x b) all have the sign of a . (b x c), and meets it at that
volume over their sum. No corner is projected, so faces that cross the camera's plane need no clipping.
"""

import math

import numba
import numpy as np
import torch
from torch import Tensor

from handlab.geometry import vectors
from handlab.geometry.cameras import project

_PAIRS_PER_CHUNK = 1 << 22
_BOX_SLACK = 1e-3  # pixels; keeps a centre that lies exactly on a corner inside the box


def visible_faces(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Each pixel's nearest face (-1 for none) and its depth (0 for none), both (B, H, W)."""
    search = visible_faces_numba if vertices.is_cpu else visible_faces_torch
    return search(vertices, faces, intrinsics, size)


def visible_faces_numba(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    face_map = torch.full((len(vertices), *size), -1)
    depth = vertices.new_zeros(face_map.shape)
    arrays = (vertices.double(), faces, intrinsics.double(), face_map, depth)
    _cast_rays(*(tensor.contiguous().numpy() for tensor in arrays))
    return face_map, depth


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _cast_rays(
    vertices: np.ndarray, faces: np.ndarray, intrinsics: np.ndarray, face_map: np.ndarray, depth: np.ndarray
) -> None:
    _, height, width = depth.shape
    for mesh in range(len(vertices)):
        fx, fy, cx, cy = intrinsics[mesh]
        ray_x, ray_y = (np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy
        x, y, z = vertices[mesh, :, 0], vertices[mesh, :, 1], vertices[mesh, :, 2]
        u, v = x / z * fx + cx, y / z * fy + cy
        for face in range(len(faces)):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            if min(z[a], z[b], z[c]) > 0:
                left, right = _pixel_span(u[a], u[b], u[c], width)
                top, bottom = _pixel_span(v[a], v[b], v[c], height)
            elif max(z[a], z[b], z[c]) > 0:
                left, right, top, bottom = 0, width, 0, height
            else:
                continue
            if left >= right or top >= bottom:
                continue
            ax, ay, az = _cross(x, y, z, b, c)
            bx, by, bz = _cross(x, y, z, c, a)
            gx, gy, gz = _cross(x, y, z, a, b)
            volume = x[a] * ax + y[a] * ay + z[a] * az
            if volume == 0 or not math.isfinite(volume):
                continue
            for row in range(top, bottom):
                for column in range(left, right):
                    side_a = ax * ray_x[column] + ay * ray_y[row] + az
                    side_b = bx * ray_x[column] + by * ray_y[row] + bz
                    side_c = gx * ray_x[column] + gy * ray_y[row] + gz
                    if min(side_a * volume, side_b * volume, side_c * volume) < 0:
                        continue
                    hit = volume / (side_a + side_b + side_c)
                    if 0 < hit < np.inf and (face_map[mesh, row, column] < 0 or hit < depth[mesh, row, column]):
                        face_map[mesh, row, column], depth[mesh, row, column] = face, hit


@numba.njit(cache=True, inline="always")
def _pixel_span(a: float, b: float, c: float, limit: int) -> tuple[int, int]:
    low, high = min(a, b, c) - _BOX_SLACK, max(a, b, c) + _BOX_SLACK
    if not (low < limit and high >= 0):  # written so that NaN is off-screen too
        return 0, 0
    return math.ceil(max(low, 0.0)), math.floor(min(high, limit - 1.0)) + 1


@numba.njit(cache=True, inline="always")
def _cross(x: np.ndarray, y: np.ndarray, z: np.ndarray, i: int, j: int) -> tuple[float, float, float]:
    return y[i] * z[j] - z[i] * y[j], z[i] * x[j] - x[i] * z[j], x[i] * y[j] - y[i] * x[j]


def visible_faces_torch(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    (height, width), dtype = size, vertices.dtype
    if vertices.device.type != "mps":  # which has no float64
        vertices, intrinsics = vertices.double(), intrinsics.double()
    a, b, c = vectors.corners(vertices, faces)
    planes = [vectors.cross(b, c), vectors.cross(c, a), vectors.cross(a, b)]
    volume = vectors.dot(a, planes[0]).flatten()
    start, extent = _pixel_boxes(vertices, faces, intrinsics, size)
    area = extent.prod(-1) * ((volume != 0) & volume.isfinite())

    face_map = torch.full((len(vertices) * height * width,), -1, device=vertices.device)
    depth = vertices.new_full(face_map.shape, torch.inf)
    first_pair = area.cumsum(0) - area
    total = int(area.sum())
    for begin in range(0, total, _PAIRS_PER_CHUNK):
        pair = torch.arange(begin, min(begin + _PAIRS_PER_CHUNK, total), device=vertices.device)
        box = torch.searchsorted(first_pair, pair, right=True) - 1
        within, mesh = pair - first_pair[box], box // len(faces)
        column, row = start[box, 0] + within % extent[box, 0], start[box, 1] + within // extent[box, 0]
        fx, fy, cx, cy = intrinsics[mesh].unbind(-1)
        ray_x, ray_y = (column - cx) / fx, (row - cy) / fy
        sides = torch.stack([x.take(box) * ray_x + y.take(box) * ray_y + z.take(box) for x, y, z in planes])
        hit = volume[box] / sides.sum(0)
        hit = torch.where((sides * volume[box] >= 0).all(0) & (hit > 0), hit, torch.inf)

        pixel = (mesh * height + row) * width + column
        nearest = depth.scatter_reduce(0, pixel, hit, "amin")
        winner = torch.where((hit == nearest[pixel]) & hit.isfinite(), box % len(faces), -1)
        face_map = torch.where(nearest < depth, -1, face_map).scatter_reduce(0, pixel, winner, "amax")
        depth = nearest
    shape = (len(vertices), height, width)
    return face_map.view(shape), torch.where(face_map >= 0, depth, 0).to(dtype).view(shape)


def _pixel_boxes(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The first column and row of each face's bounding box and its width and height, both (B * F, 2)."""
    corners_uvd = project(vertices, intrinsics)[:, faces].flatten(0, 1).nan_to_num()
    low, high = corners_uvd.aminmax(dim=1)
    limit = vertices.new_tensor(size[::-1])
    in_front, behind = low[:, 2:] > 0, high[:, 2:] <= 0
    start = torch.where(in_front, (low[:, :2] - _BOX_SLACK).ceil().clamp_min(0).minimum(limit), 0)
    stop = torch.where(in_front, ((high[:, :2] + _BOX_SLACK).floor() + 1).minimum(limit), limit)
    return start.long(), torch.where(behind, 0, stop - start).clamp_min(0).long()
