"""Rooms: walls, a table, furniture and clutter, in the frame of the person who is in them."""

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.solids import ROUND, SHARP, Solids, facing, joined, rods

_FLOOR_MM = 1100.0
_FURNITURE, _ON_TABLE, _AROUND, _BARS = 9, 7, 7, 5


def sample_table(top_mm: Tensor, rng: Rng) -> Solids:
    """(B, 1) boards in front of the person, with their tops at (B,) heights."""
    count = len(top_mm)
    half_size = constant([350, 10, 280], top_mm) + constant([700, 25, 350], top_mm) * rng.uniform(0, 1, count, 3)
    middle = torch.stack([rng.normal(120, count), top_mm, rng.uniform(100, 220, count)], dim=1)
    centre = middle + half_size * constant([0, 1, 1], top_mm)
    return _boxes(centre[:, None], _yawed(rng.normal(0.08, count, 1)), half_size[:, None])


def sample_furniture(rng: Rng, count: int) -> Solids:
    """(B, N) boxes: the room itself, then cupboards, shelves, screens and posts."""
    half_room = torch.stack(
        [rng.uniform(900, 3000, count), rng.uniform(1200, 1600, count), rng.uniform(1500, 3000, count)], 1
    )
    middle = half_room * constant([0, -1, 1], half_room) + constant([0, _FLOOR_MM, 0], half_room)
    middle[:, 2] -= rng.uniform(250, 1500, count)
    room = _boxes(middle[:, None], _yawed(rng.normal(0.2, count, 1)), half_room[:, None])

    half_size = 12 * 45 ** rng.uniform(0, 1, count, _FURNITURE, 3)
    around = rng.uniform(-torch.pi, torch.pi, count, _FURNITURE)
    distance = rng.uniform(450, 1700, count, _FURNITURE) + half_size[..., ::2].norm(dim=-1)
    centre = torch.stack(
        [distance * around.sin(), rng.uniform(-300, 900, count, _FURNITURE), distance * around.cos() + 250], -1
    )
    pieces = _boxes(centre, _yawed(rng.uniform(0, torch.pi, count, _FURNITURE)), half_size)
    return joined(room, pieces.only(rng.chance(rng.uniform(0, 1.3, count, 1), count, _FURNITURE)))


def sample_clutter(place: Tensor, table: Solids, rng: Rng) -> Solids:
    """(B, N) things around (B, 3) places. Many have a hand's size, and some have parts like fingers."""
    count, total = len(place), _ON_TABLE + _AROUND
    half_size = (18 * 4.5 ** rng.uniform(0, 1, count, total, 1)) * 2 ** rng.uniform(-1, 1, count, total, 3)
    roundness = rng.uniform(-0.6, 1.8, count, total, 2).clamp(SHARP, ROUND)
    upright = _yawed(rng.uniform(0, torch.pi, count, _ON_TABLE)) @ facing(constant([0, 1, 0], place))
    tumbled = roma.unitquat_to_rotmat(roma.quat_normalize(rng.normal(1, count, _AROUND, 4)))

    standing = place[:, None] + rng.normal(200, count, _ON_TABLE, 3)
    standing[..., 1] = table.centre[..., 1] - table.half_size[..., 1] - half_size[:, :_ON_TABLE, 2]
    # Lumps that overlap make the shapes of bags, cushions and clothes.
    heaps = (place[:, None] + rng.normal(260, count, 3, 3))[:, torch.arange(_AROUND, device=rng.device) % 3]
    centre = torch.cat([standing, heaps + rng.normal(45, count, _AROUND, 3)], dim=1)
    has_table = (table.half_size[..., 0] > 0) | rng.chance(0.5, count, 1)  # if only one too dark to be seen
    is_supported = F.pad(has_table.expand(-1, _ON_TABLE), (0, _AROUND), value=True)
    is_there = rng.chance(rng.uniform(0, 1.4, count, 1), count, total) & is_supported
    things = Solids(centre, torch.cat([upright, tumbled], dim=1), half_size, roundness).only(is_there)
    spouts = _bars(standing[:, 0], 0.45, rng).only(is_there[:, :1] & rng.chance(0.6, count, _BARS))
    return joined(things, spouts, _bars(heaps[:, 0], 1, rng).only(rng.chance(0.45, count, 1).expand(-1, _BARS)))


def _bars(root: Tensor, scale: float, rng: Rng) -> Solids:
    """(B, N) at (B, 3) roots: fanned out as leaves, handles and a chair's feet are, or side by side as slats."""
    count = len(root)
    is_fan, (along, beside) = rng.chance(0.55, count, 1, 1), F.normalize(rng.normal(1, count, 2, 3), dim=2).unbind(1)
    radius = rng.uniform(4, 12 + 10 * scale, count, 1).expand(-1, _BARS)
    steps = torch.arange(_BARS, device=rng.device)[:, None] * radius[..., None] * rng.uniform(2.3, 5, count, 1, 1)
    starts = root[:, None] + steps * F.normalize(along.cross(beside, dim=1))[:, None] * ~is_fan
    directions = F.normalize(along[:, None] + rng.normal(0.7, count, _BARS, 3) * is_fan, dim=-1)
    lengths = scale * rng.uniform(110, 330, count, 1, 1) * (1 + rng.uniform(-0.4, 0.4, count, _BARS, 1) * is_fan)
    return rods(starts, starts + directions * lengths, radius)


def _boxes(centre: Tensor, rotation: Tensor, half_size: Tensor) -> Solids:
    return Solids(centre, rotation, half_size, torch.full_like(centre[..., :2], SHARP))


def _yawed(radians: Tensor) -> Tensor:
    return roma.euler_to_rotmat("y", radians[..., None])
