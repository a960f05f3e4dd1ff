"""What stereo, structured-light and time-of-flight cameras make of a scene's true depth.

Sizes are angles, so one model serves a whole frame and a close crop alike.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.filters import box_mean, farthest_around, nearest_around
from handlab.geometry.rng import Rng

LABELS = 64
_STEPS_PER_MM, _NEAR_MM, _FAR_MM = 8, 80.0, 12000.0
_EDGE_MM, _DULL_SCENES = 25.0, 0.25
# Each setting's range for a stereo, a structured-light and a time-of-flight camera.
_SETTINGS = {
    "ragged_mrad": ((0.5, 3.5), (0.8, 3), (0, 1.2)),
    "swell_mrad": ((-1, 7), (-1, 8), (-3.5, 6)),
    "window_mrad": ((2, 12), (4, 16), (0, 1)),
    "baseline_mm": ((18, 95), (25, 80), (-15, 35)),
    "steepest_slope": ((2.5, 9), (2.5, 7), (2, 14)),
    "mixing": ((-0.5, 1), (-1, 0.2), (-0.3, 1.2)),
    "waves_mm": ((0.5, 4), (0, 1.5), (0, 1.5)),
    "noise_mm": ((0, 0.8), (0, 1), (0.3, 3)),
    "step_mm": ((0.2, 1), (1, 3.5), (0.2, 1)),
}


def measure(true_mm: Tensor, labels: Tensor, focal: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """Readings of (B, H, W) depth, 0 where there are none, and what each is a reading of.

    Args:
        labels: (B, H, W) whole numbers below `LABELS`. They are 0 where there is no reading.
        focal: (B,) of the pictures, in pixels.
    """
    count, size, focal = len(true_mm), (true_mm.shape[1], true_mm.shape[2]), focal[:, None, None]
    low, high = constant(tuple(_SETTINGS.values()), true_mm)[:, rng.integers(3, count)].permute(2, 1, 0)
    drawn = low.lerp(high, rng.uniform(0, 1, count, len(_SETTINGS)))[..., None, None].unbind(1)
    ragged, swell, window, baseline, steepest, mixing, waves, noise, step = drawn
    fine, patches, blotches = (rng.field(count, size, grain) for grain in (1.8, 6, 12))

    # With the label in the last bits of the depth, whatever moves a surface moves its label too.
    keys = (
        (true_mm.where(true_mm > 0, _FAR_MM).clamp(_NEAR_MM, _FAR_MM) * _STEPS_PER_MM)
        .round_()
        .mul_(LABELS)
        .add_(labels)
    )
    per_mrad = focal / 1000
    keys = _outlined(keys, ragged * per_mrad, swell * per_mrad, window * per_mrad, fine, patches)
    depth = (keys / LABELS).floor_()
    labels, depth = keys.sub_(depth, alpha=LABELS).long(), depth.div_(_STEPS_PER_MM)

    is_lost = (depth <= _NEAR_MM) | (depth >= _FAR_MM) | _shadowed(depth, focal * baseline.relu(), rng)
    is_lost |= _slope(depth, focal) > steepest * (1 + 0.2 * patches)
    is_lost |= blotches + 0.3 * fine > rng.uniform(2, 10, count, 1, 1)
    is_lost |= (labels == 0) & ~_islands(count, size, fine, rng)
    # Dark and shiny things on a surface read as rings of holes around a wrong depth.
    marks = blotches.flip(1) - rng.uniform(1.6, 7, count, 1, 1)
    is_lost |= (labels == 0) & (marks.abs() < rng.uniform(0.05, 0.35, count, 1, 1))
    creases_mm = rng.uniform(-8, 7, count, 1, 1).relu() * (patches.flip(1, 2).abs() - 1)
    depth = (depth + (labels == 0) * (creases_mm + (marks > 0) * rng.normal(10, count, 1, 1))).clamp_min_(_NEAR_MM)
    is_edge = farthest_around(depth) - depth > _EDGE_MM
    is_lost |= is_edge & (fine.flip(1).sigmoid() < rng.uniform(-1.5, 1, count, 1, 1) * focal / 300)

    seen = (~is_lost).to(depth.dtype)
    depth = depth.lerp(_surface_mean(depth, seen), (window * per_mrad / 3.5).square().clamp_max(1))
    blurred = box_mean(depth * seen, 3) / box_mean(seen, 3).clamp_min(1e-3)
    depth = depth + (blurred - depth).clamp(-60, 60) * (mixing * focal / 250).clamp(0, 1) * fine.flip(2).sigmoid()
    growth = (depth / 800).clamp(0.6, 3)
    depth = depth + growth * (growth * waves * patches.flip(1) / 2 + noise * rng.normal(1, count, *size))
    step = step * (depth / 800).log2_().mul_(2).round_().exp2_().clamp_min_(0.25)
    return (depth / step).round_().mul_(step).mul_(seen), labels * ~is_lost


def _outlined(keys: Tensor, ragged: Tensor, swell: Tensor, window: Tensor, fine: Tensor, patches: Tensor) -> Tensor:
    """Outlines that a matching window rounds off, that swell or wear away, and that wander. Amounts are in pixels."""
    chance = (1.7 * patches).sigmoid()
    keys = torch.where(chance < window - 0.5, farthest_around(nearest_around(keys)), keys)
    keys = torch.where(1 - chance < (window - 1) / 4, nearest_around(farthest_around(keys)), keys)
    chance = (1.2 * (fine + patches.flip(2))).sigmoid()
    keys = torch.where(chance < swell, nearest_around(keys), torch.where(chance < -swell, farthest_around(keys), keys))
    keys = torch.where(chance < swell - 1, nearest_around(keys), keys)

    _, height, width = keys.shape
    rows, columns = torch.arange(height, device=keys.device)[:, None], torch.arange(width, device=keys.device)
    shaken = fine.roll(height // 2, 1), fine.roll(width // 2, 2)
    rows = (rows + ragged * shaken[0]).round_().clamp_(0, height - 1)
    columns = (columns + ragged * shaken[1]).round_().clamp_(0, width - 1)
    return keys.flatten(1).gather(1, columns.add_(rows, alpha=width).long().flatten(1)).view_as(keys)


def _surface_mean(depth: Tensor, seen: Tensor) -> Tensor:
    """Over 5 x 5 pixels of one surface, as a matching window sees it. The gaps between fingers go."""
    is_front = depth - nearest_around(nearest_around(depth)) < 2 * _EDGE_MM
    weights = seen * is_front
    return torch.where(
        is_front & (seen > 0), box_mean(depth * weights, 5) / box_mean(weights, 5).clamp_min(1e-3), depth
    )


def _islands(count: int, size: tuple[int, int], fine: Tensor, rng: Rng) -> Tensor:
    """Where a scene is read. Of a dull one only islands are, which in a crop have about a hand's size."""
    down, across = (torch.linspace(-1, 1, side, device=rng.device) for side in size)
    middle = (-(down[:, None].square() + across.square()) / rng.uniform(0.06, 0.25, count, 1, 1)).exp()
    height = rng.field(count, size, size[0] / 4) + 3 * middle + rng.uniform(0, 0.4, count, 1, 1) * fine
    return (height > rng.uniform(0.2, 1.8, count, 1, 1)) | ~rng.chance(_DULL_SCENES, count, 1, 1)


def _shadowed(depth: Tensor, disparity_at_1_mm: Tensor, rng: Rng) -> Tensor:
    """Along a row the projector's own column must keep rising. Where it falls back, something nearer shades it."""
    from_left = rng.chance(0.5, len(depth), 1, 1)
    depth = torch.where(from_left, depth.flip(2), depth)
    column = torch.arange(depth.shape[2], device=depth.device) + disparity_at_1_mm / depth
    shadowed = column < column.cummax(2).values - 0.5
    return torch.where(from_left, shadowed.flip(2), shadowed)


def _slope(depth: Tensor, focal: Tensor) -> Tensor:
    """By the gentler of each pixel's two sides, so that an occlusion is not a slope."""
    padded = F.pad(depth, (1, 1, 1, 1), mode="replicate")
    across, down = padded[:, 1:-1].diff(dim=2).abs_(), padded[:, :, 1:-1].diff(dim=1).abs_()
    return across[..., 1:].minimum(across[..., :-1]).maximum(down[:, 1:].minimum(down[:, :-1])) * focal / depth
