"""Differentiable depth rendering: search without gradient, then differentiate one plane per pixel."""

from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry.meshes import check_mesh
from handlab.geometry.precision import full_precision
from handlab.ops.visible_faces import depth_from_all_pairs, visible_faces

Renderer = Literal["native", "pytorch3d"]


@full_precision
def render_depth(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int], renderer: Renderer = "native"
) -> Tensor:
    """Render perspective-correct depth with a hard z-buffer.

    Both sides of a face are drawn. Faces with no area or a non-finite corner draw nothing, and a face
    that passes behind the camera draws only what lies in front. Gradients reach the vertices through
    the depth of covered pixels; the silhouette and the intrinsics have none, and there is no second derivative.

    Args:
        vertices: (B, V, 3) in the camera frame.
        faces: (F, 3), shared by the batch.
        intrinsics: (4,) or (B, 4) fx, fy, cx, cy.
        size: Height and width.
        renderer: `pytorch3d` hands the work to that package, which must be installed.

    Returns:
        (B, H, W) depth in the vertices' unit, 0 for background.
    """
    if torch.compiler.is_exporting():
        return depth_from_all_pairs(vertices, faces, intrinsics, size)
    check_mesh(vertices, faces)
    faces = faces.to(vertices.device, torch.int64)
    intrinsics = torch.as_tensor(intrinsics).to(vertices).expand(len(vertices), 4)
    if renderer == "pytorch3d":
        if find_spec("pytorch3d") is None:
            raise InputError("The pytorch3d renderer needs that package. Install it, or use the native renderer.")
        from handlab.ops.pytorch3d_renderer import render_with_pytorch3d

        return render_with_pytorch3d(vertices, faces, intrinsics, size)
    if renderer != "native":
        raise ValueError(f"renderer must be 'native' or 'pytorch3d', not {renderer!r}")

    return visible_faces(vertices, faces, intrinsics.detach(), size)[1]
