"""The rasteriser's two operators, the visible face and its depth's gradient, and their plain reference.

A ray r passes through the face (a, b, c) if, seen along r, the face is a flat triangle around the origin. No corner is
projected, so faces that cross the camera's plane need no clipping.
"""

from typing import Any

import torch
from torch import Tensor

from handlab.ops import dispatch, visible_faces_cpu
from handlab.ops.pinhole import pixel_rays

_NOTHING = 1e30


def visible_faces(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Each pixel's nearest face (-1 for none) and its depth (0 for none), both (B, H, W). The depth has a gradient."""
    depth, face_map = _visible_faces(vertices, faces, intrinsics, *size)
    return face_map, depth


@torch.library.custom_op("handlab::visible_faces", mutates_args=())
def _visible_faces(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, height: int, width: int
) -> tuple[Tensor, Tensor]:
    if dispatch.runs_triton(vertices):
        from handlab.ops import visible_faces_triton

        return visible_faces_triton.cast_rays(vertices, faces, intrinsics, (height, width))[::-1]
    points, corners, cameras = dispatch.on_host(vertices, faces, intrinsics)
    face_map, depth = map(torch.from_numpy, visible_faces_cpu.cast_rays(points, corners, cameras, (height, width)))
    return depth.to(vertices.device), face_map.to(vertices.device)


@_visible_faces.register_fake
def _(vertices: Tensor, faces: Tensor, intrinsics: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    shape = vertices.shape[0], height, width
    return vertices.new_empty(shape), vertices.new_empty(shape, dtype=torch.int32)


@torch.library.custom_op("handlab::depth_gradient", mutates_args=())
def _depth_gradient(pull: Tensor, face_map: Tensor, vertices: Tensor, faces: Tensor, intrinsics: Tensor) -> Tensor:
    """On the vertices, from `pull` on the depth.

    Moving a corner shifts its face along the normal by the pixel's barycentric weight for that corner,
    and the ray then meets the face 1 / (normal . ray) times as much later.
    """
    if dispatch.runs_triton(vertices):
        from handlab.ops import visible_faces_triton

        return visible_faces_triton.depth_gradient(pull, face_map, vertices, faces, intrinsics)
    gradient = visible_faces_cpu.depth_gradient(*dispatch.on_host(pull, face_map, vertices, faces, intrinsics))
    return torch.from_numpy(gradient).to(vertices)


@_depth_gradient.register_fake
def _(pull: Tensor, face_map: Tensor, vertices: Tensor, faces: Tensor, intrinsics: Tensor) -> Tensor:
    return vertices.new_empty(vertices.shape)


def _keep(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1], *inputs[:3])


def _backward(ctx: Any, pull: Tensor, _: Tensor) -> tuple[Tensor, None, None, None, None]:
    return _depth_gradient(pull, *ctx.saved_tensors), None, None, None, None


_visible_faces.register_autograd(_backward, setup_context=_keep)


def depth_from_all_pairs(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> Tensor:
    """(B, H, W) depth from every ray against every face: the reference, and what an exported graph holds."""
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
