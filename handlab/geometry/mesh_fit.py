"""The fit of a mesh to a depth image, which needs no labels."""

from typing import NamedTuple

import torch
from torch import Tensor

from handlab.geometry.crops import CropWindow, foreground
from handlab.geometry.distance import squared_distance_to_mesh
from handlab.geometry.precision import full_precision
from handlab.geometry.render import render_depth

FIT_RADIUS_MM = 80.0
_CUBE_MM, _PIXELS = 320.0, 96
_SAME_SURFACE_MM = 30.0
_MM_PER_MISSING_OVERLAP = 15.0  # what a silhouette wholly off the hand counts as


class MeshFit(NamedTuple):
    """Use both: a swollen mesh can be near every point and still miss the hand's outline.

    Attributes:
        distance_mm: (B,) mean distance to the mesh from the observed points within 80 mm of the centre,
            or 80 where there are none.
        overlap: (B,) share of the mesh's silhouette where the sensor saw a surface within 30 mm of it.
    """

    distance_mm: Tensor
    overlap: Tensor

    @property
    def misfit_mm(self) -> Tensor:
        """Both as one number, by which every choice between meshes is made."""
        return self.distance_mm + _MM_PER_MISSING_OVERLAP * (1 - self.overlap)


class Surface:
    """What (B, H, W) depth shows around (B, 3) centres that no mesh chose.

    Attributes:
        points: (B, N, 3) in the sensor's frame, one for each pixel of an even grid over the hand.
        is_surface: (B, N) which of them the sensor saw.
    """

    @torch.no_grad()
    @full_precision
    def __init__(self, depth_mm: Tensor, intrinsics: Tensor, centre_xyz_mm: Tensor) -> None:
        self._window = window = CropWindow.around(centre_xyz_mm, centre_xyz_mm.new_full((len(depth_mm),), _CUBE_MM))
        self._crop = window.cut(depth_mm, intrinsics, _PIXELS)
        x, y, z = window.crop_to_xyz(self._crop)
        self.points = window.xyz_to_camera(torch.stack([x, y, z], dim=-1).flatten(1, 2))
        self.is_surface = (foreground(self._crop) & (self._crop > -1)).flatten(1)
        near = (x * x + y * y + z * z <= (2 * FIT_RADIUS_MM / _CUBE_MM) ** 2).flatten(1)
        # Only near points are searched, so gather them first; there are far fewer of them than pixels.
        order = near.sort(descending=True, stable=True).indices[:, : max(int(near.sum(1).max()), 1)]
        self._near, self._near_points = near.gather(1, order), self.points.gather(1, order[..., None].expand(-1, -1, 3))

    @torch.no_grad()
    @full_precision
    def fit(self, vertices_xyz_mm: Tensor, faces: Tensor) -> MeshFit:
        """Of (B, V, 3) meshes, one for each frame, or of any number of meshes against a single frame."""
        count, window = len(vertices_xyz_mm), self._window
        near, points = self._near.expand(count, -1), self._near_points.expand(count, -1, -1)
        distances = squared_distance_to_mesh(points, vertices_xyz_mm, faces, near.long() - 1).sqrt()
        distance_mm = torch.where(near.any(1), distances.sum(1) / near.sum(1), FIT_RADIUS_MM)

        rendered_mm = render_depth(vertices_xyz_mm, faces, window.intrinsics(_PIXELS), (_PIXELS, _PIXELS))
        gap_mm = (window.normalise(rendered_mm) - self._crop).abs() * window.unit_mm
        covered = (rendered_mm > 0) & foreground(self._crop) & (gap_mm <= _SAME_SURFACE_MM)
        return MeshFit(distance_mm, covered.sum((1, 2)) / (rendered_mm > 0).sum((1, 2)).clamp_min(1))


def mesh_fit(
    vertices_xyz_mm: Tensor, faces: Tensor, depth_mm: Tensor, intrinsics: Tensor, centre_xyz_mm: Tensor
) -> MeshFit:
    """Compare (B, V, 3) meshes with (B, H, W) depth around (B, 3) centres that the meshes did not choose."""
    return Surface(depth_mm, intrinsics, centre_xyz_mm).fit(vertices_xyz_mm, faces)
