"""Depth crops as virtual cameras.

A crop is a small pinhole camera that shares the sensor's position and frames a cube. Cutting one from a
frame, rendering one from a mesh and turning one are therefore all exact in 3D. Crops use two unit spaces:

- xyz: a point's offset from the cube's centre, over half the cube's side.
- uvd: its place in the crop from -1 (the first pixel's outer edge) to 1, and the z of xyz.
"""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer, render_depth
from handlab.ops.pinhole import pixel_rays
from handlab.ops.vectors import Vector

BACKGROUND = 1.0


def foreground(crop: Tensor) -> Tensor:
    """Where a normalised crop has a surface."""
    return crop < 0.99


class CropWindow(NamedTuple):
    """A batch of crop cameras.

    Attributes:
        rotation: (B, 3, 3) from the sensor's frame to the crop camera's.
        centre_xyz_mm: (B, 3) centre of the cube, in the crop camera's frame.
        cube_mm: (B,) side of the cube.
    """

    rotation: Tensor
    centre_xyz_mm: Tensor
    cube_mm: Tensor

    @staticmethod
    @full_precision
    def around(
        centre_xyz_mm: Tensor,
        cube_mm: Tensor,
        aimed: bool = False,
        roll: Tensor | None = None,
        mirrored: Tensor | None = None,
    ) -> "CropWindow":
        """Frame a cube around (B, 3) centres given in the sensor's frame.

        Args:
            aimed: Turn the camera towards the centre, so that a hand looks the same anywhere in the frame.
            roll: (B,) radians by which to turn the picture.
            mirrored: (B,) true to flip it left to right. Points mapped back to the sensor flip back.
        """
        rotation = torch.eye(3, device=cube_mm.device, dtype=centre_xyz_mm.dtype).expand(cube_mm.shape[0], 3, 3)
        if aimed:
            # The shortest turn from the centre's direction to the z axis is two reflections.
            halfway = F.normalize(F.normalize(centre_xyz_mm) + rotation[:, 2])
            rotation = (rotation - 2 * halfway[:, :, None] * halfway[:, None]) * constant([[1], [1], [-1]], rotation)
        if roll is not None:
            rotation = roma.euler_to_rotmat("z", roll[:, None]) @ rotation
        if mirrored is not None:
            rotation = torch.where(mirrored[:, None, None], rotation * constant([[-1], [1], [1]], rotation), rotation)
        return CropWindow(rotation, (rotation @ centre_xyz_mm[..., None])[..., 0], cube_mm)

    @property
    def unit_mm(self) -> Tensor:
        """(B, 1, 1) length of one unit."""
        return self.cube_mm[:, None, None] / 2

    def intrinsics(self, size: int) -> Tensor:
        """(B, 4) of a crop with `size` pixels a side."""
        x, y, z = (self.centre_xyz_mm * (size / self.cube_mm)[:, None]).unbind(-1)
        return torch.stack([z, z, (size - 1) / 2 - x, (size - 1) / 2 - y], dim=-1)

    @full_precision
    def cut(self, depth_mm: Tensor, intrinsics: Tensor, size: int) -> Tensor:
        """Resample (B, H, W) sensor depth, nearest neighbour, into normalised (B, size, size) crops."""
        ray_x, ray_y = pixel_rays(self.intrinsics(size), (size, size))
        # Each axis of the crop's camera as grid_sample sees it, where the frame runs from -1 to 1, times its z.
        frame = torch.stack([depth_mm.new_full((), side) for side in (depth_mm.shape[2], depth_mm.shape[1])])
        focal, principal = 2 * intrinsics[..., None, :2] / frame, (2 * intrinsics[..., None, 2:] + 1) / frame - 1
        forward = self.rotation[..., 2:]
        axes = torch.cat([self.rotation[..., :2] * focal + forward * principal, forward], dim=-1)
        axis_x, axis_y, axis_z = axes[..., None, None].unbind(1)
        rays = axis_x * ray_x[:, None] + (axis_y * ray_y[:, None] + axis_z)
        grid = (rays[:, :2] / rays[:, 2:]).permute(0, 2, 3, 1)
        sampled = F.grid_sample(depth_mm[:, None], grid, mode="nearest", align_corners=False)[:, 0]
        return self.normalise(sampled.div_(rays[:, 2]))

    def render(self, vertices_xyz: Tensor, faces: Tensor, size: int, renderer: Renderer = "native") -> Tensor:
        """Normalised (B, size, size) crops of (B, V, 3) meshes in xyz units."""
        vertices = self.xyz_to_camera(vertices_xyz)
        return self.normalise(render_depth(vertices, faces, self.intrinsics(size), (size, size), renderer))

    def normalise(self, depth_mm: Tensor) -> Tensor:
        """The crop camera's depth in units: -1 in front of the cube, `BACKGROUND` behind it or missing."""
        depth = (depth_mm - self.centre_xyz_mm[:, None, 2:]) / self.unit_mm
        is_missing = 1 - depth_mm.detach().sign()  # arithmetic is several times quicker than a mask on a CPU
        return depth.clamp_min(-1.0).add(is_missing, alpha=2).clamp_max(BACKGROUND)

    def xyz_to_camera(self, points_xyz: Tensor) -> Tensor:
        """(B, N, 3) units to millimetres in the crop camera's frame."""
        return points_xyz * self.unit_mm + self.centre_xyz_mm[:, None]

    @full_precision
    def xyz_to_sensor(self, points_xyz: Tensor) -> Tensor:
        """(B, N, 3) units to millimetres in the sensor's frame."""
        return self.xyz_to_camera(points_xyz) @ self.rotation

    @full_precision
    def sensor_to_xyz(self, points_xyz_mm: Tensor) -> Tensor:
        return (points_xyz_mm @ self.rotation.mT - self.centre_xyz_mm[:, None]) / self.unit_mm

    def xyz_to_uvd(self, points_xyz: Tensor) -> Tensor:
        centre, depth = self.centre_xyz_mm[:, None] / self.unit_mm, points_xyz[..., 2:]
        magnification = centre[..., 2:] / (centre[..., 2:] + depth).clamp_min(1e-2)
        return torch.cat([(points_xyz[..., :2] + centre[..., :2]) * magnification - centre[..., :2], depth], -1)

    def uvd_to_xyz(self, points_uvd: Tensor) -> Tensor:
        centre, depth = self.centre_xyz_mm[:, None] / self.unit_mm, points_uvd[..., 2:]
        reach = 1 + depth / centre[..., 2:]
        return torch.cat([(points_uvd[..., :2] + centre[..., :2]) * reach - centre[..., :2], depth], -1)

    def crop_to_xyz(self, crop: Tensor) -> Vector:
        """The x, y and z of each pixel of (B, S, S) normalised crops, background included."""
        x, y, z = (self.centre_xyz_mm[:, None] / self.unit_mm)[..., None].unbind(2)
        grid, reach = pixel_centres(crop.shape[-1], crop.device), 1 + crop / z
        return (grid + x) * reach - x, (grid[:, None] + y) * reach - y, crop


def pixel_centres(size: int, device: torch.device | None = None) -> Tensor:
    """(size,) the u of each column of a crop, which is also the v of each row."""
    return (2 * torch.arange(size, device=device) + 1) / size - 1
