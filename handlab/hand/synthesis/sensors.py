"""Depth cameras' noise and artefacts. Each function takes and returns (B, S, S) normalised crops.

Amounts are drawn for each crop, in units: 0.01 is 1.25 mm in a cube of 250 mm.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.crops import BACKGROUND, foreground, pixel_centres
from handlab.geometry.filters import box_mean, farthest_around, nearest_around
from handlab.geometry.rng import Rng

_MIN_BALLS, _MAX_BALLS = 3, 9
_EDGE_STEP = 0.1  # a jump in depth, in units, that counts as an occlusion edge


def drop_information(crop: Tensor, joints_uvd: Tensor, rng: Rng) -> Tensor:
    """DSF's pose-guided information dropping: clear a ball near each of three to nine joints."""
    count, joints = joints_uvd.shape[:2]
    chosen = rng.uniform(0, 1, count, joints).topk(_MAX_BALLS).indices
    centres = joints_uvd.gather(1, chosen[..., None].expand(-1, -1, 3))
    centres = centres + rng.uniform(-0.15, 0.15, *centres.shape)
    used = torch.arange(_MAX_BALLS, device=crop.device) < _MIN_BALLS + rng.integers(7, count, 1)
    radii = rng.uniform(0, 0.3, count, _MAX_BALLS) * used

    grid = pixel_centres(crop.shape[-1], crop.device)
    u, v, d = centres[..., None, None].unbind(2)
    room = (radii[..., None, None].square() - (grid - u).square()) - (grid[:, None] - v).square()
    inside = room.sub_((crop[:, None] - d).square_()).amax(1) > 0
    return crop.masked_fill(inside, BACKGROUND)


def add_backdrop(crop: Tensor, joints_uvd: Tensor, share: float, rng: Rng) -> Tensor:
    """Put part of an uneven surface, such as a chest or a wall, behind a share of the hands."""
    count, size = len(crop), (crop.shape[1], crop.shape[2])
    behind = joints_uvd[..., 2].amax(1) + rng.uniform(0.15, 0.7, count)
    surface = behind[:, None, None] + 0.18 * rng.field(count, size, size[0] / 2).add_(1).abs_()
    present = rng.field(count, size, size[0]) > rng.normal(0.6, count, 1, 1)
    return torch.where(present & rng.chance(share, count, 1, 1), crop.minimum(surface), crop)


def add_sensor_noise(crop: Tensor, rng: Rng) -> Tensor:
    """Swollen and eaten edges, flying pixels, holes on steep slopes and noisy depth, in random amounts."""
    count, size = len(crop), (crop.shape[1], crop.shape[2])
    pixel = size[0] / 64  # the amounts below are for crops of 64 pixels

    def amount(low: float, high: float) -> Tensor:
        return rng.uniform(low, high, count, 1, 1)

    nearest, farthest = _neighbour_range(crop, max(int(pixel), 1))
    lottery = rng.field(count, size, 1.7 * pixel)
    swollen = (crop - nearest > _EDGE_STEP) & (lottery > amount(0.1, 3.5))
    eaten = (farthest - crop > _EDGE_STEP) & (lottery < amount(-4, -0.9))
    flying = (farthest - crop > _EDGE_STEP) & rng.chance(amount(-0.3, 0.2), count, *size)
    noisy = torch.where(swollen, nearest, torch.where(eaten, farthest, crop))
    noisy = noisy + flying * (farthest - noisy) * rng.uniform(0, 0.7, count, *size).square_()

    steep = foreground(farthest) & (farthest - nearest > amount(0.12, 0.6))
    patches = rng.field(count, size, 4 * pixel)
    holes = (steep & (patches > amount(0, 2.5))) | (patches < amount(-7, -2.2))
    noise = lottery.roll(size[0] // 2, 1) * amount(0, 0.012) + rng.field(count, size, 8 * pixel) * amount(0, 0.016)
    return torch.where(foreground(noisy) & ~holes, (noisy + noise).clamp(-1, BACKGROUND), BACKGROUND)


def _neighbour_range(crop: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    padded = F.pad(crop, (reach,) * 4, mode="replicate")
    inner, before, after = slice(reach, -reach), slice(None, -2 * reach), slice(2 * reach, None)
    sides = [
        padded[:, inner, before],
        padded[:, inner, after],
        padded[:, before, inner],
        padded[:, after, inner],
    ]
    neighbours = torch.stack([crop, *sides])
    return neighbours.amin(0), neighbours.amax(0)


def as_structured_light(crop: Tensor, rng: Rng) -> Tensor:
    """The projector's shadows, a matching window that bridges gaps and loses thin things, and depth in steps."""
    count, size = len(crop), (crop.shape[1], crop.shape[2])
    # A crop may be turned, so the projector lies in any direction. Its baseline is about a tenth of the distance.
    towards_projector, parallax = F.normalize(rng.normal(1, count, 2)), rng.uniform(0.04, 0.16, count, 1, 1)
    lit = crop
    for reach in (0.025, 0.05, 0.08):
        lit = lit.masked_fill((crop - _shifted(crop, reach * towards_projector)) * parallax > reach, BACKGROUND)

    patches = rng.field(count, size, size[0] / 10)
    bridged, subsampled = farthest_around(nearest_around(lit)), nearest_around(farthest_around(lit))
    matched = torch.where(patches > rng.uniform(-1.5, 2, count, 1, 1), bridged, lit)
    matched = torch.where(patches < rng.uniform(-4.5, -0.9, count, 1, 1), subsampled, matched)
    step, phase = rng.uniform(0.004, 0.035, count, 1, 1), rng.uniform(0, 1, count, 1, 1)
    return torch.where(foreground(matched), (((matched / step + phase).round() - phase) * step).clamp(-1, 1), matched)


def as_time_of_flight(crop: Tensor, rng: Rng) -> Tensor:
    """Pixels that mix two surfaces, hollows filled by stray light, thin parts seen too near, and speckle."""
    count, size = len(crop), (crop.shape[1], crop.shape[2])

    def amount(low: float, high: float) -> Tensor:
        return rng.uniform(low, high, count, 1, 1)

    solid, wide = foreground(crop).to(crop.dtype), size[0] // 16 * 2 + 1
    coverage, wide_coverage = box_mean(solid, 3), box_mean(solid, wide)
    mixed = crop.lerp(box_mean(crop * solid, 3) / coverage.clamp_min(1e-3), amount(0, 1.3).clamp_max(1))
    mixed = mixed.lerp(box_mean(crop * solid, wide) / wide_coverage.clamp_min(1e-3), amount(-0.1, 0.2).relu())
    mixed = mixed + (1 - wide_coverage) * amount(-0.06, 0.04) + rng.normal(1, count, *size) * amount(0, 0.018)
    mixed = mixed + (1 - coverage) * rng.uniform(0, 1, count, *size) * amount(-0.3, 0.4).relu()
    measured = torch.where(foreground(crop), mixed.clamp(-1, BACKGROUND), BACKGROUND)

    specks = (wide_coverage > 0) & ~foreground(crop) & (rng.field(count, size, size[0] / 12) > amount(1.2, 6))
    ghosts = box_mean(crop * solid, wide) / wide_coverage.clamp_min(1e-3) + rng.normal(0.15, count, *size)
    return torch.where(specks & rng.chance(0.5, count, *size), ghosts.clamp(-1, BACKGROUND), measured)


def as_low_resolution(crop: Tensor, rng: Rng) -> Tensor:
    """Sensor pixels of up to 8 mm, as for a distant hand, in rows at any angle."""
    count = len(crop)
    # As a complex number, one step along a row has both the pixels' size and their angle.
    step = torch.polar(rng.uniform(0.025, 0.065, count, 1, 1), rng.uniform(0, torch.pi, count, 1, 1))
    pixel = torch.view_as_real(torch.view_as_complex(_grid(crop)) / step).round()
    return _sampled(crop, torch.view_as_real(torch.view_as_complex(pixel) * step))


def _grid(crop: Tensor) -> Tensor:
    centres = pixel_centres(crop.shape[-1], crop.device)
    return torch.stack(torch.meshgrid(centres, centres, indexing="xy"), dim=-1)


def _sampled(crop: Tensor, places: Tensor) -> Tensor:
    return F.grid_sample(crop[:, None], places, "nearest", "border", align_corners=False)[:, 0]


def _shifted(crop: Tensor, offsets: Tensor) -> Tensor:
    return _sampled(crop, _grid(crop) + offsets[:, None, None])
