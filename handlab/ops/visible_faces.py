"""The visible face at each pixel: a compiled search for CPUs, and a torch one for any device.

Both cast each pixel's ray at the faces whose bounding box holds it. Ray r passes through face (a, b, c)
when r . (b x c), r . (c x a) and r . (a x b) all have the sign of a . (b x c), and meets it at that
volume over their sum. No corner is projected, so faces that cross the camera's plane need no clipping.
"""

import torch
from torch import Tensor

from handlab.ops import vectors
from handlab.ops.pinhole import pixel_rays, project
from handlab.ops.visible_faces_cpu import BOX_SLACK, cast_rays

_PAIRS_PER_CHUNK = 1 << 24
_NOTHING = 1e30


def visible_faces(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Each pixel's nearest face (-1 for none) and its depth (0 for none), both (B, H, W)."""
    search = visible_faces_numba if vertices.is_cpu else visible_faces_torch
    return search(vertices, faces, intrinsics, size)


def visible_faces_numba(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    face_map, depth = cast_rays(vertices.numpy(), faces.numpy(), intrinsics.numpy(), size)
    return torch.from_numpy(face_map), torch.from_numpy(depth)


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
    limit = torch.stack([vertices.new_full((), side) for side in size[::-1]])
    in_front, behind = low[:, 2:] > 0, high[:, 2:] <= 0
    start = torch.where(in_front, (low[:, :2] - BOX_SLACK).ceil().clamp_min(0).minimum(limit), 0)
    stop = torch.where(in_front, ((high[:, :2] + BOX_SLACK).floor() + 1).minimum(limit), limit)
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
