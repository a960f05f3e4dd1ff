"""Where a scene's camera stands, and how much it sees."""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.solids import facing

_EYES_MM, _BREASTBONE_MM = (0, -240, 125), (0, 60, 150)
_AHEAD, _ABOVE = (0, -0.4, 2.2), (0, -3.5, 0)  # the mean direction to the camera, in deviations
_UNLIMITED_MM = 8000.0


class Viewpoint(NamedTuple):
    """(B, 3) places in the person's frame, and (B, 3, 3) rotations from it into the sensor's. Half of them mirror."""

    eye: Tensor
    to_sensor: Tensor
    is_mirrored: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        """(B, N, 3) into the sensor's frame."""
        return (points - self.eye[:, None]) @ self.to_sensor.mT


def sample_viewpoints(
    target: Tensor, lowest_mm: Tensor, views: tuple[float, ...], distance_mm: tuple[float, float], rng: Rng
) -> Viewpoint:
    """Cameras that look roughly at (B, 3) targets, from above (B,) heights. `views` and the range are `Staging`'s."""
    count, shares, (near, far) = len(target), constant(views, target), distance_mm
    view = (rng.uniform(0, 1, count, 1) > shares.cumsum(0)[:-1] / shares.sum()).sum(1, keepdim=True)
    is_worn, is_facing, is_overhead = (view == kind for kind in range(3))
    leaning = constant(_AHEAD, target) * is_facing + constant(_ABOVE, target) * is_overhead
    # The mean of two draws favours the middle of the range, where most hands are recorded.
    distance = near * (far / near) ** rng.uniform(0, 1, count, 2).mean(1, keepdim=True) ** 0.8
    eye = target + distance * F.normalize(leaning + rng.normal(1, count, 3))

    worn = torch.where(rng.chance(0.8, count, 1), constant(_EYES_MM, eye), constant(_BREASTBONE_MM, eye))
    worn = worn + rng.normal(35, count, 3).abs() * constant([0, -1, 1], eye) + F.pad(rng.normal(40, count, 1), (0, 2))
    eye = torch.where(is_worn & ((worn - target).norm(dim=1, keepdim=True) > near), worn, eye)
    eye[:, 1] = eye[:, 1].minimum(lowest_mm - 40)

    aside = rng.normal(1, count, 3) * constant([0.14, 0.24, 0.16], eye)
    aside[:, 0] += rng.uniform(-torch.pi, torch.pi, count) * rng.chance(0.1, count)
    to_sensor, is_mirrored = (facing(target - eye) @ roma.euler_to_rotmat("zyx", aside)).mT, rng.chance(0.5, count)
    mirror = torch.where(is_mirrored[:, None], constant([-1, 1, 1], eye), 1)
    return Viewpoint(eye, to_sensor * mirror[..., None], is_mirrored)


def sample_fields(joints: Tensor, distance_mm: Tensor, rng: Rng) -> Tensor:
    """`Scenes.field`. Some sensors see little past their (B, 1) target, and some frames are cut to a hand's joints."""
    count, depth = len(joints), joints[..., 2:].clamp_min(50)
    wide = constant([0.55, 0.42], joints) * rng.uniform(0.85, 1.8, count, 1)
    rays, margins = joints[..., :2] / depth, rng.uniform(-12, 40, count, 2, 2) / depth.mean(1, keepdim=True)
    tight = torch.stack([rays.amin(1) - margins[:, 0], rays.amax(1) + margins[:, 1]], dim=1)
    is_cut = rng.chance(0.12, count, 1, 1) & (joints[:, :1, 2:] > 100)
    sides = torch.where(is_cut, tight, torch.stack([-wide, wide], dim=1))
    reach = (distance_mm + 110 * 10 ** rng.uniform(0, 1, count, 1)).where(rng.chance(0.35, count, 1), _UNLIMITED_MM)
    return torch.cat([sides, torch.stack([torch.zeros_like(reach), reach], dim=1)], dim=2)
