"""Procedural pose priors: a plain one, a broad one with handshapes and supple joints, and flat hands."""

from collections.abc import Callable

import roma
import torch
from torch import Tensor

from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand.model.assets import DIGITS_IN_JOINT_ORDER
from handlab.hand.model.skinning import HandModel
from handlab.hand.model.spheres import HandSpheres
from handlab.hand.synthesis.handshapes import sample_handshapes, set_thumb

# Degrees. Fingers are index, middle, ring and pinky; positive spread is towards the thumb.
_KNUCKLE_RANGE, _MIDDLE_JOINT_RANGE = (-25, 90), (-5, 108)
_NEIGHBOUR_LIMITS = (80, 62, 58)  # shared tendons keep neighbouring knuckles within this of each other
_SPREAD_TOGETHER, _SPREAD_APART, _SPREAD_FIST = (-8, 0, 7, 15), (15, 2, -11, -22), (-6, 0, 6, 12)
# The thumb's base flexion and spread, then the flexion of its two other joints.
_THUMB_LOW, _THUMB_HIGH = (-42, -44, -12, -25), (38, 24, 58, 80)
_THUMB_OPEN, _THUMB_OVER_FIST, _THUMB_PINCH = (-18, -24, 2, 0), (-5, 20, 45, 66), (13, 8, 15, 19)
_THUMB_FLAT = ((-40, -42, -8, -15), (5, -15, 20, 20))
_PINCHING_FINGER = (42, 54)
_HYPEREXTENSION = (25, 14, 20)

_TOLERATED_OVERLAP_MM = 4.0  # skin gives, and spheres are rounder than fingers
_CANDIDATES_AT_ONCE = 256
_MAX_ROUNDS_PER_KEPT_BATCH = 50
_THUMBS_TRIED = 24
_TOUCHING_MM = 13.0  # between the middles of two fingertips
_REACHING_FINGER = (48.0, 52.0, 28.0)


def sample_poses(hand: HandModel, count: int, rng: Rng) -> Tensor:
    """(count, 15, 3) finger axis-angles, relative to the flat hand, in which no fingers pass through others."""
    return without_collisions(hand, count, lambda: sample_angles(_CANDIDATES_AT_ONCE, rng))


@torch.no_grad()
@full_precision
def without_collisions(hand: HandModel, count: int, candidates: Callable[[], Tensor]) -> Tensor:
    """The first `count` poses that do not collide, as axis-angles, among batches of degrees from `candidates`."""
    spheres, skeletal = HandSpheres(hand), hand.skeletal()
    wrist = torch.eye(3, device=hand.template.device)
    flat = hand.skin(wrist.expand(1, 16, 3, 3))
    radii = spheres.radii(flat)
    allowed = spheres.overlaps(flat.joints, radii) + _TOLERATED_OVERLAP_MM
    # Joints that are regressed from the posed skin need all of it.
    model = hand if hand.surface_joints else skeletal

    def free() -> tuple[Tensor]:
        rotations = angles_to_rotations(hand, candidates())
        joints = model.skin(torch.cat([wrist.expand(len(rotations), 1, 3, 3), rotations], dim=1)).joints
        return (rotations[(spheres.overlaps(joints, radii) - allowed).amax((1, 2)) <= 0],)

    return roma.rotmat_to_rotvec(rounds_of_rejection(count, _CANDIDATES_AT_ONCE, free)[0])


def rounds_of_rejection(count: int, at_once: int, accepted: Callable[[], tuple[Tensor, ...]]) -> list[Tensor]:
    """The first `count` rows that calls of `accepted` give, each of which tries at least `at_once` candidates."""
    kept, total = [], 0
    for _ in range(_MAX_ROUNDS_PER_KEPT_BATCH * (count // at_once + 1)):
        kept.append(accepted())
        if (total := total + len(kept[-1][0])) >= count:
            return [torch.cat(parts)[:count] for parts in zip(*kept, strict=True)]
    raise ValueError("nearly every pose of this hand model collides")


def angles_to_rotations(hand: HandModel, degrees: Tensor) -> Tensor:
    """(B, 5, 3, 3) twist, spread and flexion of each digit's joints, thumb first, to (B, 15, 3, 3)."""
    radians = degrees[:, DIGITS_IN_JOINT_ORDER].flatten(1, 2).deg2rad()
    in_joint_frame = roma.euler_to_rotmat("YZX", radians[..., [1, 2, 0]])
    return hand.joint_axes[1:].mT @ in_joint_frame @ hand.joint_axes[1:]


def sample_angles(count: int, rng: Rng) -> Tensor:
    """(count, 5, 3, 3) degrees for `angles_to_rotations`, collisions included."""
    pinching = rng.chance(0.08, count, 1)
    knuckle, middle = _finger_flexion(pinching, rng)
    thumb = _thumb(pinching, rng)
    degrees = rng.normal(1.5, count, 5, 3, 3)
    degrees[:, 1:, 0, 1] += _finger_spread(knuckle, rng)
    last = middle * rng.uniform(0.4, 0.8, count, 1) + rng.normal(6, count, 4)
    degrees[:, 1:, :, 2] = torch.stack([knuckle, middle, last.clamp(-12, 80)], dim=-1)
    set_thumb(degrees, thumb)
    degrees[:, 0, 0, 0] += rng.normal(8, count)
    degrees[:, 0, 1, 1] += rng.normal(6, count)
    return degrees


def _finger_flexion(pinching: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """Knuckle and middle-joint angles from a mix of signs, grasps and free movement."""
    count = len(pinching)
    folded = rng.chance(rng.uniform(-0.25, 1.1, count, 1), count, 4)[..., None]
    straight = rng.normal(0.05, count, 4, 2) + rng.uniform(0, 0.2, count, 1, 2)
    straight[..., 0] += 0.08
    sign = torch.where(folded, rng.uniform(0.65, 1, count, 1, 2) + rng.normal(0.06, count, 4, 2), straight)
    grasp = rng.uniform(0, 1, count, 1, 2) + rng.normal(0.08, count, 4, 2)
    free = (rng.uniform(-0.1, 1, count, 4, 1) + rng.normal(0.2, count, 4, 2)).clamp(0, 1)
    style = rng.uniform(0, 1, count, 1, 1)
    closure = torch.where(style < 0.45, sign, torch.where(style < 0.7, grasp, free)).clamp(0, 1)

    low, high = closure.new_tensor([_KNUCKLE_RANGE, _MIDDLE_JOINT_RANGE]).T
    angles = low + closure * (high - low)
    pinch = angles.new_tensor(_PINCHING_FINGER) + rng.normal(5, count, 2)
    angles[:, 0] = torch.where(pinching, pinch, angles[:, 0])
    knuckle, middle = angles.unbind(-1)
    for finger, limit in enumerate(_NEIGHBOUR_LIMITS):
        gap = knuckle[:, finger + 1] - knuckle[:, finger]
        excess = (gap - gap.clamp(-limit, limit)) / 2
        knuckle[:, finger] += excess
        knuckle[:, finger + 1] -= excess
    return knuckle, middle


def _finger_spread(knuckle: Tensor, rng: Rng) -> Tensor:
    """The fingers fan out together, and cannot once their knuckles are bent."""
    together, apart, fist = knuckle.new_tensor([_SPREAD_TOGETHER, _SPREAD_APART, _SPREAD_FIST])
    fanned = together.lerp(apart, rng.uniform(-0.1, 1, len(knuckle), 1).clamp_min(0))
    return (fanned + rng.normal(3.5, *knuckle.shape)).lerp(fist, (knuckle / 85).clamp(0, 1))


def _thumb(pinching: Tensor, rng: Rng) -> Tensor:
    count = len(pinching)
    poses = [_THUMB_LOW, _THUMB_HIGH, _THUMB_OPEN, _THUMB_OVER_FIST, _THUMB_PINCH]
    low, high, opened, over_fist, pinch = torch.tensor(poses, dtype=torch.float32, device=rng.device)
    style, wobble = rng.uniform(0, 1, count, 1), rng.normal(1, count, 4)
    anywhere = low.lerp(high, rng.uniform(0, 1, count, 4))
    angles = torch.where(
        style < 0.25, opened + 13 * wobble, torch.where(style < 0.4, over_fist + 10 * wobble, anywhere)
    )
    return torch.where(pinching, pinch + 4 * wobble, angles).clamp(low, high)


def sample_varied_poses(hand: HandModel, count: int, rng: Rng) -> Tensor:
    """(count, 15, 3) finger axis-angles, as from `sample_poses`."""
    skeletal, at_once = hand.skeletal(), 1024 if rng.device.type == "cpu" else 32768
    return without_collisions(hand, count, lambda: _varied_angles(skeletal, at_once, rng))


def _varied_angles(hand: HandModel, count: int, rng: Rng) -> Tensor:
    degrees, other = sample_angles(count, rng), sample_angles(count, rng)
    degrees = degrees.lerp(other, rng.uniform(0, 0.5, count, 1, 1, 1) * rng.chance(0.3, count, 1, 1, 1))
    _make_supple(degrees, rng)
    touching = rng.chance(0.14, count)
    degrees[touching] = _touch(hand, degrees[touching], rng)
    degrees = torch.where(rng.chance(0.4, count, 1, 1, 1), sample_handshapes(count, rng), degrees)
    _free_joints(degrees, rng)
    return degrees


def _free_joints(degrees: Tensor, rng: Rng) -> None:
    """Straight fingers that bend backwards, and a joint that moves alone, as an injured or a practised one does."""
    count, flexion = len(degrees), degrees[:, 1:, :, 2]
    backwards = flexion.new_tensor(_HYPEREXTENSION) * rng.uniform(0, 1, count, 1, 3) * rng.chance(0.15, count, 1, 1)
    flexion -= backwards * (flexion.amax(-1, keepdim=True) < 25)
    is_alone = rng.chance(0.2, count, 1) & (rng.integers(12, count, 1) == torch.arange(12, device=rng.device))
    anywhere = flexion.new_tensor([85, 105, 75]) * rng.uniform(-0.1, 1, count, 4, 3)
    flexion.copy_(torch.where(is_alone.view_as(flexion), anywhere, flexion).clamp_min(-40))


def sample_flat_poses(hand: HandModel, count: int, rng: Rng) -> Tensor:
    """(count, 15, 3) of hands that could lie on a table: pressed flat, or relaxed into a low arch."""

    def candidates(number: int = _CANDIDATES_AT_ONCE) -> Tensor:
        degrees, arch = rng.normal(2, number, 5, 3, 3), rng.uniform(-0.7, 1, number, 1, 1).relu()
        degrees[:, 1:, :, 2] += arch * (degrees.new_tensor([8, 35, 18]) + rng.normal(6, number, 4, 3))
        degrees[:, 1:, 0, 1] += _finger_spread(degrees[:, 1:, 0, 2], rng)
        low, high = degrees.new_tensor(_THUMB_FLAT)
        set_thumb(degrees, low.lerp(high, rng.uniform(0, 1, number, 4)))
        return degrees

    return without_collisions(hand, count, candidates)


def _make_supple(degrees: Tensor, rng: Rng) -> None:
    count = len(degrees)
    straightness = (1 - degrees[:, 1:, 0, 2] / 70).clamp(0, 1)
    fan = degrees.new_tensor([9, 1, -7, -18]) * rng.uniform(-1.2, 1.2, count, 1).relu()
    degrees[:, 1:, 0, 1] += straightness * (fan + rng.normal(4, count, 4) * rng.chance(0.4, count, 1))
    degrees[:, 1:, 0, 0] += rng.normal(4, count, 4)
    degrees[:, 1:, 1:, 2] += rng.normal(9, count, 4, 2) * rng.chance(0.35, count, 1, 1)
    degrees[:, 1:, 1:, 2].clamp_(-14, 110)
    # A thumb that is held far out, as in a spread hand or a thumbs-up.
    outwards = rng.uniform(0, 1, count) * rng.chance(0.3, count) * (degrees[:, 0, 0, 1] < -10)
    degrees[:, 0, 0, 1] -= 22 * outwards
    degrees[:, 0, 0, 2] -= rng.uniform(-5, 20, count) * outwards
    degrees[:, 0, 1:, 2] -= 14 * outwards[:, None]


def _touch(hand: HandModel, degrees: Tensor, rng: Rng) -> Tensor:
    """Bend one finger, and keep the best of many thumbs at meeting its tip."""
    count = len(degrees)
    rows, finger = torch.arange(count, device=rng.device), 1 + rng.integers(4, count)
    degrees[rows, finger, :, 2] = degrees.new_tensor(_REACHING_FINGER) + rng.normal(11, count, 3)
    tries = degrees[:, None].repeat(1, _THUMBS_TRIED, 1, 1, 1)
    tries[:, :, 0, 0] = degrees.new_tensor([0, 12, 20]) + rng.normal(14, count, _THUMBS_TRIED, 3)
    tries[:, :, 0, 1:, 2] = rng.uniform(0, 45, count, _THUMBS_TRIED, 2)
    fingers = angles_to_rotations(hand, tries.flatten(0, 1))
    wrists = torch.eye(3, device=rng.device).expand(len(fingers), 1, 3, 3)
    tips = hand.skin(torch.cat([wrists, fingers], dim=1)).joints[:, 4::4].unflatten(0, (count, _THUMBS_TRIED))
    gaps = (tips[rows, :, finger] - tips[:, :, 0]).norm(dim=-1)
    return tries[rows, (gaps - _TOUCHING_MM).abs().argmin(1)]
