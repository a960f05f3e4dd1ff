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
from handlab.geometry.cameras import pixel_rays, project
from handlab.geometry.constants import constant

_PAIRS_PER_CHUNK = 1 << 24
_NOTHING = 1e30
_SIGN_BIT = -(2**63)
_BOX_SLACK = 1e-3  # pixels; keeps a centre that lies exactly on a corner inside the box


def visible_faces(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Each pixel's nearest face (-1 for none) and its depth (0 for none), both (B, H, W)."""
    search = visible_faces_numba if vertices.is_cpu else visible_faces_torch
    return search(vertices, faces, intrinsics, size)


def visible_faces_numba(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    face_map, depth = torch.empty((len(vertices), *size), dtype=torch.int32), vertices.new_empty(len(vertices), *size)
    corners = faces.numpy().astype(np.uint32, order="C")
    arrays = (vertices.double(), intrinsics.double(), face_map, depth)
    _cast_rays(corners, *(tensor.contiguous().numpy() for tensor in arrays))
    return face_map, depth


# Indices below are unsigned, which spares Numba a test for negative ones at every access.
@numba.njit(cache=True, nogil=True, error_model="numpy")
def _cast_rays(
    corners: np.ndarray, vertices: np.ndarray, intrinsics: np.ndarray, face_map: np.ndarray, depth: np.ndarray
) -> None:
    _, height, width = depth.shape
    boxes = np.empty((vertices.shape[1], 4), np.uint32)
    # A key is the bits of one over depth, with the face's number in the last few and the sign bit set for a
    # miss. The largest key wins the pixel, which needs no branch that the processor would mispredict.
    keys, face_bits = np.empty((height, width), np.int64), 2 ** math.ceil(math.log2(len(corners))) - 1
    for mesh in range(len(vertices)):
        points = vertices[mesh]
        fx, fy, cx, cy = intrinsics[mesh]
        ray_x, ray_y = (np.arange(width) - cx) / fx, (np.arange(height) - cy) / fy
        _vertex_boxes(points, intrinsics[mesh], height, width, boxes)
        keys[:] = 0
        for face in range(len(corners)):
            a, b, c = corners[face, 0], corners[face, 1], corners[face, 2]
            left, right = min(boxes[a, 0], boxes[b, 0], boxes[c, 0]), max(boxes[a, 1], boxes[b, 1], boxes[c, 1])
            top, bottom = min(boxes[a, 2], boxes[b, 2], boxes[c, 2]), max(boxes[a, 3], boxes[b, 3], boxes[c, 3])
            if (left >= right) | (top >= bottom) | (max(points[a, 2], points[b, 2], points[c, 2]) <= 0):
                continue
            ax, ay, az = _cross(points, b, c)
            bx, by, bz = _cross(points, c, a)
            gx, gy, gz = _cross(points, a, b)
            scale = 1 / (points[a, 0] * ax + points[a, 1] * ay + points[a, 2] * az)
            if not 0 < abs(scale) < np.inf:
                continue
            for row in range(top, bottom):
                row_a, row_b, row_c = ay * ray_y[row] + az, by * ray_y[row] + bz, gy * ray_y[row] + gz
                for column in range(left, right):
                    side_a = (ax * ray_x[column] + row_a) * scale + 0.0  # which turns -0 into 0
                    side_b = (bx * ray_x[column] + row_b) * scale + 0.0
                    side_c = (gx * ray_x[column] + row_c) * scale + 0.0
                    missed = (_bits(side_a) | _bits(side_b) | _bits(side_c)) & _SIGN_BIT
                    key = (_bits(side_a + side_b + side_c) & ~face_bits) | face | missed
                    keys[row, column] = max(keys[row, column], key)
        for row in range(height):
            for column in range(width):
                nearness = np.int64(keys[row, column] & ~face_bits).view(np.float64)
                depth[mesh, row, column] = 1 / nearness if nearness > 0 else 0
                face_map[mesh, row, column] = keys[row, column] & face_bits if nearness > 0 else -1


@numba.njit(cache=True, inline="always")
def _bits(value: float) -> np.int64:
    return np.float64(value).view(np.int64)


@numba.njit(cache=True, error_model="numpy")
def _vertex_boxes(points: np.ndarray, intrinsics: np.ndarray, height: int, width: int, boxes: np.ndarray) -> None:
    """What each vertex adds to a face's left, right, top and bottom. One behind the camera adds everything."""
    for vertex in range(len(points)):
        for axis, limit in enumerate((width, height)):
            pixel = points[vertex, axis] / points[vertex, 2] * intrinsics[axis] + intrinsics[axis + 2]
            first, stop = 0, limit
            if points[vertex, 2] > 0 and not math.isnan(pixel):
                first = math.ceil(min(max(pixel - _BOX_SLACK, 0.0), limit))
                stop = math.floor(min(max(pixel + _BOX_SLACK + 1, 0.0), limit))
            boxes[vertex, 2 * axis], boxes[vertex, 2 * axis + 1] = first, stop


@numba.njit(cache=True, inline="always")
def _cross(points: np.ndarray, i: int, j: int) -> tuple[float, float, float]:
    return (
        points[i, 1] * points[j, 2] - points[i, 2] * points[j, 1],
        points[i, 2] * points[j, 0] - points[i, 0] * points[j, 2],
        points[i, 0] * points[j, 1] - points[i, 1] * points[j, 0],
    )


def visible_faces_torch(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    (height, width), dtype = size, vertices.dtype
    if vertices.device.type != "mps":  # which has no float64
        vertices, intrinsics = vertices.double(), intrinsics.double()
    a, b, c = vectors.corners(vertices, faces)
    planes = [vectors.cross(b, c), vectors.cross(c, a), vectors.cross(a, b)]
    volume = vectors.dot(a, planes[0])
    planes = [vectors.scaled(plane, volume.sign()) for plane in planes]
    volume, (column_rays, row_rays) = volume.flatten(), pixel_rays(intrinsics, size)
    start, extent = _pixel_boxes(vertices, faces, intrinsics, size)
    area = extent.prod(-1) * ((volume != 0) & volume.isfinite())

    face_map = torch.full((len(vertices) * height * width,), -1, device=vertices.device)
    depth = vertices.new_full(face_map.shape, torch.inf)
    first_pair = area.cumsum(0) - area
    total = int(area.sum())
    for begin in range(0, total, _PAIRS_PER_CHUNK):
        pair = torch.arange(begin, min(begin + _PAIRS_PER_CHUNK, total), device=vertices.device)
        box = torch.searchsorted(first_pair, pair, right=True) - 1
        within, mesh, box_width = pair - first_pair.take(box), box // len(faces), extent[:, 0].take(box)
        column, row = start[:, 0].take(box) + within % box_width, start[:, 1].take(box) + within // box_width
        mesh_row = row.add_(mesh, alpha=height)
        ray_x, ray_y = column_rays.take(column.add(mesh, alpha=width)), row_rays.take(mesh_row)
        first, second, third = (x.take(box) * ray_x + y.take(box) * ray_y + z.take(box) for x, y, z in planes)
        hit = volume.take(box).abs_() / (first + second + third)
        hit = torch.where((first.minimum(second).minimum(third) >= 0) & (hit > 0), hit, torch.inf)

        pixel = column.add_(mesh_row, alpha=width)
        nearest = depth.scatter_reduce(0, pixel, hit, "amin")
        winner = torch.where((hit == nearest.take(pixel)) & hit.isfinite(), box % len(faces), -1)
        face_map = torch.where(nearest < depth, -1, face_map).scatter_reduce(0, pixel, winner, "amax")
        depth = nearest
    shape = (len(vertices), height, width)
    return face_map.view(shape), torch.where(face_map >= 0, depth, 0).to(dtype).view(shape)


def _pixel_boxes(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The first column and row of each face's bounding box and its width and height, both (B * F, 2)."""
    corners_uvd = project(vertices, intrinsics)[:, faces].flatten(0, 1).nan_to_num()
    low, high = corners_uvd.aminmax(dim=1)
    limit = constant(size[::-1], vertices)
    in_front, behind = low[:, 2:] > 0, high[:, 2:] <= 0
    start = torch.where(in_front, (low[:, :2] - _BOX_SLACK).ceil().clamp_min(0).minimum(limit), 0)
    stop = torch.where(in_front, ((high[:, :2] + _BOX_SLACK).floor() + 1).minimum(limit), limit)
    return start.long(), torch.where(behind, 0, stop - start).clamp_min(0).long()


def depth_from_all_pairs(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> Tensor:
    """(B, H, W) depth from every ray against every face, for exported graphs, whose shapes cannot depend on data."""
    a, b, c = vertices[:, faces].unbind(2)
    ab, ac = b - a, c - a
    # Products of short edges keep float32 accurate: these are b x c, c x a and a x b, and their sum.
    normal, across_c, across_b = torch.linalg.cross(ab, ac), torch.linalg.cross(ac, a), torch.linalg.cross(a, ab)
    ray_x, ray_y = (rays[:, None] for rays in pixel_rays(intrinsics, size))

    def along_rays(vector: Tensor) -> Tensor:
        x, y, z = vector[..., None, None].unbind(2)
        return x * ray_x + (y * ray_y + z)

    facing = along_rays(normal)
    weight_b, weight_c = along_rays(across_c) / facing, along_rays(across_b) / facing
    hit = (normal * a).sum(-1)[..., None, None] / facing
    inside = (weight_b >= 0) & (weight_c >= 0) & (weight_b + weight_c <= 1) & (hit > 0)
    depth = torch.where(inside, hit, _NOTHING).amin(1)
    return torch.where(depth < _NOTHING, depth, 0)
