"""The CPU's kernels for the visible face and its depth's gradient, on arrays.

Ray r passes through face (a, b, c) when r . (b x c), r . (c x a) and r . (a x b) all have the sign of a . (b x c), and
meets it at that volume over their sum. Each over their sum is a corner's barycentric weight.
"""

import math

import numba
import numpy as np

BOX_SLACK = 1e-3  # pixels; keeps a centre that lies exactly on a corner inside the box
_SIGN_BIT = -(2**63)


def cast_rays(
    vertices: np.ndarray, faces: np.ndarray, intrinsics: np.ndarray, size: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    face_map, depth = (np.empty((len(vertices), *size), kind) for kind in (np.int32, vertices.dtype))
    vertices, intrinsics = (np.ascontiguousarray(values, np.float64) for values in (vertices, intrinsics))
    _cast_rays(faces.astype(np.uint32, order="C"), vertices, intrinsics, face_map, depth)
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
                first = math.ceil(min(max(pixel - BOX_SLACK, 0.0), limit))
                stop = math.floor(min(max(pixel + BOX_SLACK + 1, 0.0), limit))
            boxes[vertex, 2 * axis], boxes[vertex, 2 * axis + 1] = first, stop


@numba.njit(cache=True, inline="always")
def _cross(points: np.ndarray, i: int, j: int) -> tuple[float, float, float]:
    return (
        points[i, 1] * points[j, 2] - points[i, 2] * points[j, 1],
        points[i, 2] * points[j, 0] - points[i, 0] * points[j, 2],
        points[i, 0] * points[j, 1] - points[i, 1] * points[j, 0],
    )


@numba.njit(cache=True, nogil=True, error_model="numpy")
def depth_gradient(
    pull: np.ndarray, face_map: np.ndarray, vertices: np.ndarray, faces: np.ndarray, intrinsics: np.ndarray
) -> np.ndarray:
    gradient, (count, height, width) = np.zeros(vertices.shape, np.float64), face_map.shape
    for mesh in range(count):
        points, camera = vertices[mesh].astype(np.float64), intrinsics[mesh].astype(np.float64)
        for row in range(height):
            for column in range(width):
                face, x, y = (
                    face_map[mesh, row, column],
                    (column - camera[2]) / camera[0],
                    (row - camera[3]) / camera[1],
                )
                if face >= 0 and pull[mesh, row, column] != 0:
                    _add_pixel(gradient[mesh], points, faces[face], x, y, pull[mesh, row, column])
    return gradient


@numba.njit(cache=True, error_model="numpy", inline="always")
def _add_pixel(gradient: np.ndarray, points: np.ndarray, corners: np.ndarray, x: float, y: float, pull: float) -> None:
    a, b, c = corners[0], corners[1], corners[2]
    ax, ay, az = _cross(points, b, c)
    bx, by, bz = _cross(points, c, a)
    gx, gy, gz = _cross(points, a, b)
    normal, sides = (
        (ax + bx + gx, ay + by + gy, az + bz + gz),
        (ax * x + ay * y + az, bx * x + by * y + bz, gx * x + gy * y + gz),
    )
    scale = pull / (sides[0] + sides[1] + sides[2]) ** 2
    for corner in range(3):
        for axis in range(3):
            gradient[corners[corner], axis] += scale * sides[corner] * normal[axis]
