"""`render_depth` through pytorch3d's rasteriser.

It imports nothing from handlab, so that the benchmark can run it in pytorch3d's own environment.
"""

import torch
from pytorch3d.renderer.mesh.rasterize_meshes import rasterize_meshes
from pytorch3d.structures import Meshes
from torch import Tensor

_NEAR_PLANE = 1e-2


def render_with_pytorch3d(vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> Tensor:
    height, width = size
    focal, principal, depth = intrinsics[:, None, :2], intrinsics[:, None, 2:], vertices[..., 2:]
    pixels = vertices[..., :2] / depth * focal + principal
    # pytorch3d's x points left and its y up, and the shorter side spans -1 to 1.
    middle = vertices.new_tensor([width - 1, height - 1]) / 2
    normalised = torch.cat([(middle - pixels) * 2 / min(size), depth], dim=-1).float()
    meshes = Meshes(normalised, faces.expand(len(vertices), -1, -1))
    face_map, z_buffer, _, _ = rasterize_meshes(
        meshes, size, faces_per_pixel=1, perspective_correct=True, z_clip_value=_NEAR_PLANE
    )
    return (z_buffer * (face_map >= 0))[..., 0].to(vertices.dtype)
