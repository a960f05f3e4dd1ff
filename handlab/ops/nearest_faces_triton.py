"""The GPU's kernel for the nearest face. It tests every pair, a tile at a time, and stores none."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from handlab.ops.visible_faces_triton import load_corner

POINTS, FACES = 64, 32  # a tile


def search(points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor) -> Tensor:
    nearest, (count, length) = point_parts.new_empty(point_parts.shape), point_parts.shape
    if nearest.numel():
        inputs = (
            tensor.contiguous() for tensor in (points, vertices, faces, point_parts, part_faces.view(torch.uint8))
        )
        with torch.cuda.device_of(vertices):
            search_kernel[(count * triton.cdiv(length, POINTS),)](
                *inputs, nearest, length, vertices.shape[1], len(faces), len(part_faces), POINTS, FACES
            )
    return nearest


@triton.jit
def _dot(a: tl.tuple, b: tl.tuple) -> tl.tensor:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@triton.jit
def _share(numerator: tl.tensor, denominator: tl.tensor) -> tl.tensor:
    """From 0 to 1. The denominator is a face's, so its reciprocal serves every point."""
    return tl.minimum(tl.maximum(numerator * tl.where(denominator > 1e-30, 1 / denominator, 0.0), 0.0), 1.0)


@triton.jit
def _squared_offset(ap: tl.tuple, ab: tl.tuple, ac: tl.tuple, b: tl.tensor, c: tl.tensor) -> tl.tensor:
    offset = ap[0] - b * ab[0] - c * ac[0], ap[1] - b * ab[1] - c * ac[1], ap[2] - b * ab[2] - c * ac[2]
    return _dot(offset, offset)


@triton.jit
def _squared_distance(p: tl.tuple, a: tl.tuple, b: tl.tuple, c: tl.tuple) -> tl.tensor:
    """The least of `triangles.closest_point`'s candidates."""
    ap = p[0] - a[0], p[1] - a[1], p[2] - a[2]
    ab, ac = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
    bb, bc, cc, pb, pc = _dot(ab, ab), _dot(ab, ac), _dot(ac, ac), _dot(ap, ab), _dot(ap, ac)
    inner_b = _share(cc * pb - bc * pc, bb * cc - bc * bc)
    inner_c = tl.minimum(_share(bb * pc - bc * pb, bb * cc - bc * bc), 1 - inner_b)
    on_bc = _share(pc - pb + bb - bc, bb - 2 * bc + cc)
    least = tl.minimum(_squared_offset(ap, ab, ac, inner_b, inner_c), _squared_offset(ap, ab, ac, 1 - on_bc, on_bc))
    least = tl.minimum(least, _squared_offset(ap, ab, ac, _share(pb, bb), 0.0))
    return tl.minimum(least, _squared_offset(ap, ab, ac, 0.0, _share(pc, cc)))


@triton.jit
def search_kernel(
    points: tl.tensor, vertices: tl.tensor, faces: tl.tensor, point_parts: tl.tensor, part_faces: tl.tensor,
    nearest: tl.tensor, point_count: tl.tensor, vertex_count: tl.tensor, face_count: tl.tensor, part_count: tl.tensor,
    POINTS: tl.constexpr, FACES: tl.constexpr,
) -> None:  # fmt: skip
    blocks = tl.cdiv(point_count, POINTS)
    mesh, point = (tl.program_id(0) // blocks).to(tl.int64), tl.program_id(0) % blocks * POINTS + tl.arange(0, POINTS)
    row, exists = (mesh * point_count + point)[:, None], (point < point_count)[:, None]
    part, corners = tl.load(point_parts + row, exists, -1), vertices + 3 * vertex_count * mesh
    is_measured, at = (part >= 0) & (part < part_count), points + 3 * row
    p = tl.load(at, exists, 0.0), tl.load(at + 1, exists, 0.0), tl.load(at + 2, exists, 0.0)

    # Each lane keeps its own best, so that the lanes are compared only once, at the end.
    least, best = tl.full((POINTS, FACES), float("inf"), tl.float32), tl.zeros((POINTS, FACES), tl.int32)
    done, stop = 0, tl.max(is_measured.to(tl.int32)) * face_count
    while done < stop:
        face = done + tl.arange(0, FACES)[None, :]
        a = load_corner(corners, faces, face, 0, face < face_count)
        b = load_corner(corners, faces, face, 1, face < face_count)
        c = load_corner(corners, faces, face, 2, face < face_count)
        is_owned = tl.load(part_faces + part * face_count + face, is_measured & (face < face_count), 0) != 0
        distance = _squared_distance(p, a, b, c)
        is_nearer = is_owned & (distance < least)
        least, best = tl.where(is_nearer, distance, least), tl.where(is_nearer, face, best)
        done += FACES
    is_best = least == tl.min(least, 1)[:, None]
    tl.store(nearest + row, tl.max(tl.where(is_best, best, 0), 1)[:, None], exists)
