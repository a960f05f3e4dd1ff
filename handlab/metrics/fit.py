"""How well a mesh explains a depth image. It needs no labels."""

from typing import NamedTuple

import torch
from torch import Tensor

from handlab.geometry import CropWindow, render_depth, squared_distance_to_mesh
from handlab.geometry.crops import foreground
from handlab.geometry.precision import full_precision

FIT_RADIUS_MM = 80.0
_CUBE_MM, _PIXELS = 320.0, 96
_SAME_SURFACE_MM = 30.0


class MeshFit(NamedTuple):
    """Use both: a swollen mesh can be near every point and still miss the hand's outline.

    Attributes:
        distance_mm: (B,) mean distance to the mesh from the observed points within 80 mm of the centre,
            or 80 where there are none.
        overlap: (B,) share of the mesh's silhouette where the sensor saw a surface within 30 mm of it.
    """

    distance_mm: Tensor
    overlap: Tensor


@torch.no_grad()
@full_precision
def mesh_fit(
    vertices_xyz_mm: Tensor, faces: Tensor, depth_mm: Tensor, intrinsics: Tensor, centre_xyz_mm: Tensor
) -> MeshFit:
    """Compare (B, V, 3) meshes with (B, H, W) depth around (B, 3) centres that the meshes did not choose."""
    window = CropWindow.around(centre_xyz_mm, centre_xyz_mm.new_full((len(depth_mm),), _CUBE_MM))
    observed = window.cut(depth_mm, intrinsics, _PIXELS)
    points = window.xyz_to_camera(torch.stack(window.crop_to_xyz(observed), dim=-1).flatten(1, 2))
    near = (points - centre_xyz_mm[:, None]).norm(dim=-1) <= FIT_RADIUS_MM
    # Only near points are searched, so gather them first; there are far fewer of them than pixels.
    near, order = near.to(torch.int8).topk(max(int(near.sum(1).max()), 1))
    points = points.gather(1, order[..., None].expand(-1, -1, 3))
    distances = squared_distance_to_mesh(points, vertices_xyz_mm, faces, near - 1).sqrt()
    distance_mm = torch.where(near.any(1).bool(), distances.sum(1) / near.sum(1), FIT_RADIUS_MM)

    rendered_mm = render_depth(vertices_xyz_mm, faces, window.intrinsics(_PIXELS), (_PIXELS, _PIXELS))
    gap_mm = (window.normalise(rendered_mm) - observed).abs() * window.unit_mm
    covered = (rendered_mm > 0) & foreground(observed) & (gap_mm <= _SAME_SURFACE_MM)
    return MeshFit(distance_mm, covered.sum((1, 2)) / (rendered_mm > 0).sum((1, 2)).clamp_min(1))
