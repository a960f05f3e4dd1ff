"""Grasps: a thing is put in an open hand, and each digit closes until it meets it."""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand.model.skinning import HandModel
from handlab.hand.synthesis.handshapes import set_thumb
from handlab.hand.synthesis.poses import angles_to_rotations, rounds_of_rejection
from handlab.hand.synthesis.solids import ROUND, SHARP, Solids

FINGER_RADIUS_MM = 7.0
_STEPS, _CANDIDATES_AT_ONCE = 14, 512
# In the resting hand's frame: where a thing meets the palm, and where one is held between the fingertips.
_PALM_MM, _PINCH_MM = (-78, -16, 2), (-98, -48, 16)


class Grasps(NamedTuple):
    """(N, 15, 3) finger axis-angles, and the (N,) things that they hold, from the resting hand's wrist."""

    fingers: Tensor
    things: Solids


@torch.no_grad()
@full_precision
def sample_grasps(hand: HandModel, count: int, rng: Rng) -> Grasps:
    """In each, the thumb and at least one finger touch the thing, and no joint is inside it."""
    skeletal = hand.skeletal()
    fingers, *things = rounds_of_rejection(count, _CANDIDATES_AT_ONCE, lambda: _grasps(skeletal, rng))
    return Grasps(fingers, Solids(*things))


def _grasps(hand: HandModel, rng: Rng) -> tuple[Tensor, ...]:
    count = _CANDIDATES_AT_ONCE
    is_pinch = rng.chance(0.5, count, 1)
    things, (opened, closed) = _things(is_pinch, rng), _open_and_closed(is_pinch, rng)
    closure = torch.linspace(0, 1, _STEPS, device=rng.device)
    fingers = angles_to_rotations(
        hand, opened[:, None].lerp(closed[:, None], closure[:, None, None, None]).flatten(0, 1)
    )
    wrists = torch.eye(3, device=rng.device).expand(len(fingers), 1, 3, 3)
    joints = hand.skin(torch.cat([wrists, fingers], dim=1)).joints
    digits = (joints[:, 1:] - joints[:, :1]).view(count, _STEPS, 5, 4, 3)
    flesh = torch.cat([digits, digits[..., :-1, :].lerp(digits[..., 1:, :], 0.5), digits[..., :1, :] / 2], dim=-2)
    meets = things.holds(flesh.flatten(1, 3), FINGER_RADIUS_MM).view(count, _STEPS, 5, -1).any(-1)

    free_steps, touches = (meets.cumsum(1) == 0).sum(1), meets.any(1)
    is_grasp = (free_steps > 0).all(1) & touches[:, 0] & touches[:, 1:].any(1)
    # A finger that meets nothing stops anywhere.
    reached = torch.where(touches, (free_steps - 0.7) / (_STEPS - 1), rng.uniform(0.35, 1, count, 1))
    pose = roma.rotmat_to_rotvec(angles_to_rotations(hand, opened.lerp(closed, reached[..., None, None])))
    return tuple(values[is_grasp] for values in (pose, *things))


def _things(is_pinch: Tensor, rng: Rng) -> Solids:
    """Bottles, handles, balls, cartons and books, long across the hand."""
    count = len(is_pinch)
    thickness = rng.uniform(4, 42, count, 1)
    width = thickness * torch.where(rng.chance(0.6, count, 1), 1, rng.uniform(1, 5, count, 1))
    half_size = torch.cat([width.clamp_max(100), thickness, rng.uniform(15, 120, count, 1)], dim=1)
    roundness = torch.where(rng.chance(constant([0.55, 0.2], half_size), count, 2), ROUND, SHARP)
    tilt = torch.where(is_pinch, rng.uniform(0.3, 1.4, count, 1), rng.uniform(-0.1, 0.6, count, 1))
    rotation = roma.rotvec_to_rotmat(F.pad(tilt, (2, 0))) @ roma.rotvec_to_rotmat(rng.normal(0.25, count, 3))
    things = Solids(torch.zeros_like(half_size), rotation, half_size, roundness)

    away = torch.where(is_pinch, -rotation[..., 0], constant([0, -1, 0], half_size))
    contact = torch.where(is_pinch, constant(_PINCH_MM, away), constant(_PALM_MM, away)) + rng.normal(7, count, 3)
    along = rotation[..., 2] * half_size[:, 2:] * rng.uniform(-0.7, 0.7, count, 1)
    # A wide thing sticks out past the fingers, since the thumb's root is in the way on the other side.
    outwards = -rotation[..., 0] * (half_size[:, :1] - thickness) * ~is_pinch
    return things._replace(centre=contact + away * things.reach(away)[:, None] + along + outwards)


def _open_and_closed(is_pinch: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    count = len(is_pinch)
    opened = rng.normal(2, count, 5, 3, 3)
    opened[:, 1:, 0, 1] += constant([14, 2, -8, -18], opened) * rng.uniform(-0.4, 0.8, count, 1)
    closed = opened.clone()
    opened[:, 1:, 0, 2] -= 15
    curl = torch.where(is_pinch, rng.uniform(0.15, 0.9, count, 1), rng.uniform(0.6, 1, count, 1))
    closed[:, 1:, :, 2] += torch.cat([rng.uniform(60, 85, count, 1), 102 * curl, 62 * curl], dim=1)[:, None]
    opposition = F.pad(rng.uniform(-20, 36, count, 1), (0, 3))
    set_thumb(opened, opposition + constant([0, 30, -8, -12], opened))
    set_thumb(closed, opposition + constant([0, -22, 45, 55], opened) * F.pad(curl.expand(-1, 2), (2, 0), value=1))
    return opened, closed
