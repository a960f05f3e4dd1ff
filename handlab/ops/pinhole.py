"""The pinhole camera."""

import torch
from torch import Tensor


def project(points_xyz: Tensor, intrinsics: Tensor) -> Tensor:
    """(..., N, 3) points in the camera frame to column, row and depth."""
    focal, principal = intrinsics[..., None, :2], intrinsics[..., None, 2:]
    depth = points_xyz[..., 2:]
    return torch.cat([points_xyz[..., :2] / depth * focal + principal, depth], dim=-1)


def back_project(points_uvd: Tensor, intrinsics: Tensor) -> Tensor:
    """(..., N, 3) column, row and depth to points in the camera frame."""
    focal, principal = intrinsics[..., None, :2], intrinsics[..., None, 2:]
    depth = points_uvd[..., 2:]
    return torch.cat([(points_uvd[..., :2] - principal) / focal * depth, depth], dim=-1)


def pixel_rays(intrinsics: Tensor, size: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """Each column's x / z as (..., 1, W) and each row's y / z as (..., H, 1)."""
    fx, fy, cx, cy = intrinsics[..., None, None].unbind(-3)
    rows, columns = (torch.arange(n, dtype=intrinsics.dtype, device=intrinsics.device) for n in size)
    return (columns - cx) / fx, (rows[:, None] - cy) / fy


def depth_to_points(depth: Tensor, intrinsics: Tensor) -> Tensor:
    """(..., H, W) depth to (..., H, W, 3) points in the camera frame."""
    ray_x, ray_y = pixel_rays(intrinsics, (depth.shape[-2], depth.shape[-1]))
    return torch.stack([ray_x * depth, ray_y * depth, depth], dim=-1)


def turned_rays(intrinsics: Tensor, size: tuple[int, int], rotation: Tensor) -> tuple[Tensor, ...]:
    """The (B, H, W) x, y and z of each pixel's ray, whose own z is 1, after (B, 3, 3) rotations."""
    ray_x, ray_y = pixel_rays(intrinsics, size)
    return tuple(a * ray_x + (b * ray_y + c) for a, b, c in rotation[..., None, None].permute(1, 2, 0, 3, 4))
