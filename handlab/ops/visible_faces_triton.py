"""The GPU's kernels for the visible face and its depth's gradient, in float32.

Each corner is first sheared so that the pixel's ray becomes the z axis (Woop et al., 2013), which leaves small numbers.
Two faces then get exactly opposite values for the edge that they share, so no ray slips between them, provided that no
product is fused into a sum.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from handlab.ops.visible_faces_cpu import BOX_SLACK

FACES, PIXELS, GRADIENT_PIXELS = 32, 16, 256  # that one program takes at a time
_FACE_BITS = 32
_EMPTY = 2**_FACE_BITS - 1  # a key of no depth and face -1


def cast_rays(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    # A key is the bits of a depth and then a face's number. It starts at a depth that is greater than any.
    keys = torch.full((len(vertices), *size), 2**63 - 1, device=vertices.device)
    if keys.numel():
        with torch.cuda.device_of(vertices):
            cast_rays_kernel[(len(vertices) * triton.cdiv(len(faces), FACES),)](
                *_packed(vertices, faces, intrinsics), keys, vertices.shape[1], len(faces), *size,
                BOX_SLACK, FACES, PIXELS, enable_fp_fusion=False,
            )  # fmt: skip
    keys = keys.where(keys < 2**63 - 1, _EMPTY)
    return keys.int(), (keys >> _FACE_BITS).int().view(torch.float32)


def depth_gradient(pull: Tensor, face_map: Tensor, vertices: Tensor, faces: Tensor, intrinsics: Tensor) -> Tensor:
    gradient, (count, height, width) = vertices.new_zeros(vertices.shape), face_map.shape
    if face_map.numel():
        with torch.cuda.device_of(vertices):
            depth_gradient_kernel[(count * triton.cdiv(height * width, GRADIENT_PIXELS),)](
                *_packed(vertices, faces, intrinsics, pull, face_map), gradient, vertices.shape[1], height, width,
                GRADIENT_PIXELS, enable_fp_fusion=False,
            )  # fmt: skip
    return gradient


def _packed(*tensors: Tensor) -> list[Tensor]:
    return [tensor.contiguous() for tensor in tensors]


@triton.jit
def load_corner(
    points: tl.tensor, faces: tl.tensor, face: tl.tensor, number: tl.constexpr, mask: tl.tensor
) -> tl.tuple:
    """x, y and z of one corner of each face, and where in `points` they are."""
    at = 3 * tl.load(faces + 3 * face + number, mask, 0)
    return tl.load(points + at), tl.load(points + at + 1), tl.load(points + at + 2), at


@triton.jit
def _span(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, in_front: tl.tensor, limit: tl.tensor, slack: tl.tensor
) -> tl.tuple:
    """The first pixel and the number of them, along one axis. A face that is partly behind the camera spans all."""
    first = tl.where(in_front, tl.ceil(tl.minimum(tl.minimum(a, b), c) - slack), 0.0)
    stop = tl.where(in_front, tl.floor(tl.maximum(tl.maximum(a, b), c) + slack) + 1, 1.0 * limit)
    first, stop = tl.minimum(tl.maximum(first, 0.0), limit), tl.minimum(tl.maximum(stop, 0.0), limit)
    return first.to(tl.int32), tl.maximum(stop - first, 0.0).to(tl.int32)


@triton.jit
def _areas(a: tl.tuple, b: tl.tuple, c: tl.tuple, ray_x: tl.tensor, ray_y: tl.tensor) -> tl.tuple:
    """Seen along the ray, twice the area of the triangle that it makes with the edge opposite each corner."""
    ax, ay = a[0] - ray_x * a[2], a[1] - ray_y * a[2]
    bx, by = b[0] - ray_x * b[2], b[1] - ray_y * b[2]
    cx, cy = c[0] - ray_x * c[2], c[1] - ray_y * c[2]
    return bx * cy - by * cx, cx * ay - cy * ax, ax * by - ay * bx


@triton.jit
def cast_rays_kernel(
    vertices: tl.tensor, faces: tl.tensor, intrinsics: tl.tensor, keys: tl.tensor, vertex_count: tl.tensor,
    face_count: tl.tensor, height: tl.tensor, width: tl.tensor, slack: tl.tensor, FACES: tl.constexpr,
    PIXELS: tl.constexpr,
) -> None:  # fmt: skip
    """A program walks the bounding boxes of some faces of one mesh, and each pixel keeps its least key."""
    blocks = tl.cdiv(face_count, FACES)
    mesh, face = (
        (tl.program_id(0) // blocks).to(tl.int64),
        tl.program_id(0) % blocks * FACES + tl.arange(0, FACES)[:, None],
    )
    points, camera, exists = vertices + 3 * vertex_count * mesh, intrinsics + 4 * mesh, face < face_count
    fx, fy, cx, cy = tl.load(camera), tl.load(camera + 1), tl.load(camera + 2), tl.load(camera + 3)
    a = load_corner(points, faces, face, 0, exists)
    b = load_corner(points, faces, face, 1, exists)
    c = load_corner(points, faces, face, 2, exists)

    total = a[0] + a[1] + a[2] + b[0] + b[1] + b[2] + c[0] + c[1] + c[2]
    is_drawn = exists & (tl.abs(total) < float("inf")) & ((a[2] > 0) | (b[2] > 0) | (c[2] > 0))
    in_front = is_drawn & (a[2] > 0) & (b[2] > 0) & (c[2] > 0)
    left, columns = _span(a[0] / a[2] * fx + cx, b[0] / b[2] * fx + cx, c[0] / c[2] * fx + cx, in_front, width, slack)
    top, rows = _span(a[1] / a[2] * fy + cy, b[1] / b[2] * fy + cy, c[1] / c[2] * fy + cy, in_front, height, slack)
    area, columns = tl.where(is_drawn, rows * columns, 0), tl.maximum(columns, 1)

    done, most = 0, tl.max(area)
    while done < most:
        within = done + tl.arange(0, PIXELS)[None, :]
        row, column = top + within // columns, left + within % columns
        u, v, w = _areas(a, b, c, (column - cx) / fx, (row - cy) / fy)
        depth = a[2] + (v * (b[2] - a[2]) + w * (c[2] - a[2])) / (u + v + w)
        is_inside = ((u >= 0) & (v >= 0) & (w >= 0)) | ((u <= 0) & (v <= 0) & (w <= 0))
        is_hit = (within < area) & is_inside & (depth > 0) & (depth < float("inf"))
        key = depth.to(tl.int32, bitcast=True).to(tl.int64) << 32 | face
        tl.atomic_min(keys + (mesh * height + row) * width + column, key, is_hit, sem="relaxed")
        done += PIXELS


@triton.jit
def _add(gradient: tl.tensor, share: tl.tensor, normal: tl.tuple, mask: tl.tensor) -> None:
    for axis in tl.static_range(3):
        tl.atomic_add(gradient + axis, share * normal[axis], mask, sem="relaxed")


@triton.jit
def depth_gradient_kernel(
    vertices: tl.tensor, faces: tl.tensor, intrinsics: tl.tensor, pulls: tl.tensor, face_map: tl.tensor,
    gradients: tl.tensor, vertex_count: tl.tensor, height: tl.tensor, width: tl.tensor, PIXELS: tl.constexpr,
) -> None:  # fmt: skip
    blocks = tl.cdiv(height * width, PIXELS)
    mesh, pixel = (tl.program_id(0) // blocks).to(tl.int64), tl.program_id(0) % blocks * PIXELS + tl.arange(0, PIXELS)
    face = tl.load(face_map + mesh * height * width + pixel, pixel < height * width, -1)
    points, camera, is_covered = vertices + 3 * vertex_count * mesh, intrinsics + 4 * mesh, face >= 0
    a = load_corner(points, faces, face, 0, is_covered)
    b = load_corner(points, faces, face, 1, is_covered)
    c = load_corner(points, faces, face, 2, is_covered)
    ray_x = (pixel % width - tl.load(camera + 2)) / tl.load(camera)
    ray_y = (pixel // width - tl.load(camera + 3)) / tl.load(camera + 1)

    u, v, w = _areas(a, b, c, ray_x, ray_y)
    bx, by, bz, cx, cy, cz = b[0] - a[0], b[1] - a[1], b[2] - a[2], c[0] - a[0], c[1] - a[1], c[2] - a[2]
    normal = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
    facing = u + v + w  # equals normal . ray, and is not 0 at a pixel that the face covers
    scale = tl.load(pulls + mesh * height * width + pixel, is_covered, 0.0) / facing
    gradient = gradients + 3 * vertex_count * mesh
    _add(gradient + a[3], scale * (u / facing), normal, is_covered)
    _add(gradient + b[3], scale * (v / facing), normal, is_covered)
    _add(gradient + c[3], scale * (w / facing), normal, is_covered)
