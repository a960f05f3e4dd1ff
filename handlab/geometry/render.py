"""Differentiable depth rendering: search without gradient, then differentiate one plane per pixel."""

from importlib.util import find_spec
from typing import Literal

import torch
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry import vectors
from handlab.geometry.cameras import pixel_rays
from handlab.geometry.meshes import check_mesh
from handlab.geometry.precision import full_precision
from handlab.geometry.visible_faces import visible_faces

Renderer = Literal["native", "pytorch3d"]


@full_precision
def render_depth(
    vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int], renderer: Renderer = "native"
) -> Tensor:
    """Render perspective-correct depth with a hard z-buffer.

    Both sides of a face are drawn. Faces with no area or a non-finite corner draw nothing, and a face
    that passes behind the camera draws only what lies in front. Gradients reach the vertices through
    the depth of covered pixels; the silhouette and the intrinsics have none.

    Args:
        vertices: (B, V, 3) in the camera frame.
        faces: (F, 3), shared by the batch.
        intrinsics: (4,) or (B, 4) fx, fy, cx, cy.
        size: Height and width.
        renderer: `pytorch3d` hands the work to that package, which must be installed.

    Returns:
        (B, H, W) depth in the vertices' unit, 0 for background.
    """
    check_mesh(vertices, faces)
    faces = faces.to(vertices.device, torch.int64)
    intrinsics = torch.as_tensor(intrinsics).to(vertices).expand(len(vertices), 4)
    if renderer == "pytorch3d":
        if find_spec("pytorch3d") is None:
            raise InputError("The pytorch3d renderer needs that package. Install it, or use the native renderer.")
        from handlab.geometry.pytorch3d_renderer import render_with_pytorch3d

        return render_with_pytorch3d(vertices, faces, intrinsics, size)
    if renderer != "native":
        raise ValueError(f"renderer must be 'native' or 'pytorch3d', not {renderer!r}")

    face_map, depth = visible_faces(vertices.detach(), faces, intrinsics.detach(), size)
    if not (torch.is_grad_enabled() and vertices.requires_grad):
        return depth
    return depth + _depth_change(vertices, faces, intrinsics, face_map, depth)


def _depth_change(vertices: Tensor, faces: Tensor, intrinsics: Tensor, face_map: Tensor, depth: Tensor) -> Tensor:
    """Zeros with the gradient of depth.

    Moving a face's corner shifts the face along its normal by the pixel's barycentric weight for that
    corner, and the ray meets it 1 / (normal . ray) as much later. That is linear in the vertices, so
    the backward pass is a single scatter.
    """
    batch, height, width = depth.shape
    with torch.no_grad():
        pixel = (face_map.view(-1) >= 0).nonzero()[:, 0]
        mesh = pixel // (height * width)
        ray_x, ray_y = (
            r.expand_as(depth).reshape(-1).gather(0, pixel) for r in pixel_rays(intrinsics, (height, width))
        )
        face, z = face_map.view(-1).gather(0, pixel), depth.view(-1).gather(0, pixel)
        first_vertex = mesh * vertices.shape[1]
        ids = [corner.gather(0, face) + first_vertex for corner in vectors.split(faces)]

    coordinates = vectors.split(vertices.reshape(-1, 3))
    a, b, c = (vectors.take(coordinates, corner) for corner in ids)
    with torch.no_grad():
        ab, ac = vectors.subtract(b, a), vectors.subtract(c, a)
        to_hit = vectors.subtract((ray_x * z, ray_y * z, z), a)
        normal = vectors.cross(ab, ac)
        squared_area = vectors.dot(normal, normal)
        weight_b = vectors.dot(vectors.cross(to_hit, ac), normal) / squared_area
        weight_c = vectors.dot(vectors.cross(ab, to_hit), normal) / squared_area
        facing = normal[0] * ray_x + normal[1] * ray_y + normal[2]
        # A face that rounding has made edge-on or flat has no usable gradient.
        slope = [(n / facing).nan_to_num_(0, 0, 0) for n in normal]
        weight_b, weight_c = weight_b.nan_to_num_(0, 0, 0), weight_c.nan_to_num_(0, 0, 0)
        weight_a = 1 - weight_b - weight_c

    hit_x, hit_y, hit_z = ((a[k] * weight_a).addcmul(b[k], weight_b).addcmul(c[k], weight_c) for k in range(3))
    along_ray = (hit_x * slope[0]).addcmul(hit_y, slope[1]).addcmul(hit_z, slope[2])
    change = depth.new_zeros(batch * height * width).scatter(0, pixel, along_ray - along_ray.detach())
    return change.view_as(depth)
