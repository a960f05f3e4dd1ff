"""Differentiable depth rendering: search without gradient, then differentiate one plane per pixel."""

from importlib.util import find_spec
from typing import Any, Literal

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from handlab.errors import InputError
from handlab.geometry.meshes import check_mesh
from handlab.geometry.precision import full_precision
from handlab.ops import vectors
from handlab.ops.pinhole import pixel_rays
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

    return _Depth.apply(vertices, faces, intrinsics, size)


class _Depth(torch.autograd.Function):
    """The search, with its gradient in closed form.

    Moving a corner shifts its face along the normal by the pixel's barycentric weight for that corner,
    and the ray then meets the face 1 / (normal . ray) times as much later.
    """

    @staticmethod
    def forward(context: Any, vertices: Tensor, faces: Tensor, intrinsics: Tensor, size: tuple[int, int]) -> Tensor:
        face_map, depth = visible_faces(vertices.detach(), faces, intrinsics.detach(), size)
        context.save_for_backward(vertices, faces, intrinsics, face_map, depth)
        return depth

    @staticmethod
    @once_differentiable
    def backward(context: Any, depth_gradient: Tensor) -> tuple[Tensor, None, None, None]:
        vertices, faces, intrinsics, face_map, depth = context.saved_tensors
        _, height, width = depth.shape
        # A CPU saves work by picking the covered pixels out. A GPU would have to stop and count them.
        mesh, row, column = vectors.split(_covered_pixels(depth) if depth.is_cpu else _all_pixels(depth))
        mesh_row = row.add_(mesh, alpha=height)
        pixel = column.add(mesh_row, alpha=width)
        column_rays, row_rays = pixel_rays(intrinsics, (height, width))
        ray_x, ray_y = column_rays.take(column.add_(mesh, alpha=width)), row_rays.take(mesh_row)
        face = face_map.take(pixel).long()
        pull, face = depth_gradient.take(pixel) * (face >= 0), face.clamp_min(0)
        corners = [corner.gather(0, face).add_(mesh, alpha=vertices.shape[1]) for corner in vectors.split(faces)]

        coordinates = vectors.split(vertices.reshape(-1, 3))
        a, b, c = (vectors.take(coordinates, corner) for corner in corners)
        ab, ac = vectors.subtract(b, a), vectors.subtract(c, a)
        normal = [axis.nan_to_num_(0, 0, 0) for axis in vectors.cross(ab, ac)]
        # Seen along the ray, the face is a flat triangle around the origin, which gives the weights.
        flat_a, flat_ab, flat_ac = (
            (x.addcmul(ray_x, z, value=-1), y.addcmul(ray_y, z, value=-1)) for x, y, z in (a, ab, ac)
        )
        facing = _area(flat_ab, flat_ac)  # equals normal . ray
        weight_b, weight_c = _area(flat_ac, flat_a) / facing, _area(flat_a, flat_ab) / facing
        pull /= facing

        gradient = vertices.new_zeros(3, len(coordinates[0]))
        for corner, weight in zip(corners, (1 - weight_b - weight_c, weight_b, weight_c), strict=True):
            share = (pull * weight).nan_to_num_(0, 0, 0)  # rounding can leave a face exactly edge-on
            for axis_gradient, axis_normal in zip(gradient, normal, strict=True):
                axis_gradient.scatter_add_(0, corner, share * axis_normal)
        return gradient.T.reshape(vertices.shape), None, None, None


def _covered_pixels(depth: Tensor) -> Tensor:
    return depth.nonzero()


def _all_pixels(depth: Tensor) -> Tensor:
    return torch.cartesian_prod(*(torch.arange(side, device=depth.device) for side in depth.shape))


def _area(first: tuple[Tensor, Tensor], second: tuple[Tensor, Tensor]) -> Tensor:
    return (first[0] * second[1]).addcmul_(first[1], second[0], value=-1)
