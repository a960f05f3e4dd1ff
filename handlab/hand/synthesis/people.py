"""People with two arms each, who sign, point, hold things, rest their hands and bring them together.

A person's frame has its origin between the shoulders, x to their right, y down and z ahead.
"""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand.model.skinning import HandMesh, HandModel
from handlab.hand.synthesis.forearm import forearm_mesh, sample_clothing
from handlab.hand.synthesis.grasps import sample_grasps
from handlab.hand.synthesis.poses import sample_flat_poses, sample_varied_poses
from handlab.hand.synthesis.solids import Solids, joined, rods

# Turns the resting hand so that its fingers point ahead and its palm faces down.
PALM_DOWN = ((0.0, 0.0, -1.0), (0.0, -1.0, 0.0), (-1.0, 0.0, 0.0))
_SHOULDER_MM, _UPPER_ARM_MM, _CHEST_MM = (175, 25, 0), 285.0, 135.0
_WRIST_VERTICES = 48  # of a forearm. The rest may sink into a table, as soft flesh and sleeves do.
_SKIN_TO_SKIN_MM = 19.0  # between the nearest joints of two hands that touch
# Centre, half size and roundness of the chest, hips, neck, head, nose and chin.
_TRUNK = (
    ((0, 190, 0), (180, 230, 110), (0.6, 0.8)),
    ((0, 480, 0), (170, 170, 115), (0.7, 0.8)),
    ((0, -60, 0), (55, 80, 55), (0.5, 1.0)),
    ((0, -200, 15), (78, 112, 95), (0.9, 0.9)),
    ((0, -180, 105), (17, 28, 22), (1.0, 1.0)),
    ((0, -120, 65), (45, 35, 40), (1.0, 1.0)),
)


class Arms(NamedTuple):
    """(B, A) arms.

    Attributes:
        hand: (B, A, V, 3) vertices and (B, A, 21, 3) joints.
        forearm: (B, A, V, 3) vertices, of which the last is the elbow.
        held: What each hand holds, which has no size where it is empty.
    """

    hand: HandMesh
    forearm: Tensor
    held: Solids

    def moved(self, rotation: Tensor, translation: Tensor) -> "Arms":
        """By (B, A, 3, 3) matrices, which may scale or mirror, and then by (B, A, 3)."""
        vertices, joints, forearm = (p @ rotation.mT + translation[..., None, :] for p in (*self.hand, self.forearm))
        return Arms(HandMesh(vertices, joints), forearm, self.held.moved(rotation, translation))

    def shifted(self, translation: Tensor) -> "Arms":
        return self.moved(torch.eye(3, device=translation.device), translation)


class ArmSampler:
    """Poses right arms, from banks of finger poses that are drawn once.

    Args:
        poses: In the bank of free poses. The flat ones and the grasps are fewer.
    """

    @full_precision
    def __init__(self, hand: HandModel, poses: int, shape_deviation: float) -> None:
        self.hand, self.shape_deviation, rng = hand, shape_deviation, Rng(0, device=hand.template.device)
        self.free, self.flat = sample_varied_poses(hand, poses, rng), sample_flat_poses(hand, poses // 16 + 1, rng)
        self.grasps = sample_grasps(hand, poses // 8 + 1, rng)

    def __call__(self, is_flat: Tensor, is_holding: Tensor, rng: Rng) -> tuple[Arms, Tensor]:
        """(B, A) arms in their person's frame, and the forearms' faces. A flat hand is level, with its palm down."""
        shape = is_flat.shape
        free, flat, grasp = (rng.integers(len(bank), *shape) for bank in (self.free, self.flat, self.grasps.fingers))
        fingers = torch.where(is_holding[..., None, None], self.grasps.fingers[grasp], self.free[free])
        fingers = torch.where(is_flat[..., None, None], self.flat[flat], fingers) + rng.normal(0.02, *shape, 15, 3)
        rotations = roma.rotvec_to_rotmat(F.pad(fingers, (0, 0, 1, 0)))
        # Both of a person's hands would have one shape, but nothing that learns from a scene compares them.
        betas = rng.normal(self.shape_deviation, *shape, self.hand.shape_size)
        mesh = self.hand.skin(rotations.flatten(0, 1), betas.flatten(0, 1))
        mesh = HandMesh(*((points - mesh.joints[:, :1]).unflatten(0, shape) for points in mesh))

        direction, bend = _forearm_angles(is_flat, is_holding, rng)
        girth, clothing_mm = rng.uniform(0.9, 1.55, *shape), sample_clothing(rng, *shape)
        forearm, faces = forearm_mesh(bend.flatten(0, 1), girth.flatten(), clothing_mm.flatten(0, 1))
        held = Solids(*(values[grasp] for values in self.grasps.things)).only(is_holding & ~is_flat)
        size = (1.04 + rng.normal(0.09, *shape, 1, 1)) * torch.where(rng.chance(0.04, *shape, 1, 1), 0.78, 1)
        turn = roma.euler_to_rotmat("YXZ", direction) @ constant(PALM_DOWN, bend) @ roma.rotvec_to_rotmat(-bend)
        arms = Arms(mesh, forearm.unflatten(0, shape), held).moved(size * turn, torch.zeros_like(bend))

        hangs = direction[..., 1:2] < -0.8
        swing = torch.cat([rng.uniform(0, 0.8, *shape, 1), rng.uniform(-0.1, 1.3, *shape, 1).square()], dim=-1)
        outwards, ahead = torch.where(hangs, swing / 4, swing).unbind(-1)
        upper_arm = torch.stack([outwards.sin(), outwards.cos() * ahead.cos(), outwards.cos() * ahead.sin()], dim=-1)
        shift = constant(_SHOULDER_MM, bend) + _UPPER_ARM_MM * upper_arm - arms.forearm[..., -1, :]
        x, _, z = (arms.hand.joints + shift[..., None, :]).unbind(-1)
        into_chest = ((_CHEST_MM - z).relu() * (x < _SHOULDER_MM[0])).amax(-1, keepdim=True)
        return arms.shifted(shift + F.pad(into_chest, (2, 0))), faces


def _forearm_angles(is_flat: Tensor, is_holding: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """The forearm's swing outwards, its rise and its turn from palm down; and the wrist's bend. In radians."""
    shape = is_flat.shape
    rise = torch.where(rng.chance(0.45, *shape), rng.uniform(-25, 30, *shape), rng.uniform(15, 100, *shape))
    rise = torch.where(is_holding, rise / 2, rise)
    rise = torch.where(rng.chance(0.07, *shape), rng.uniform(-90, -45, *shape), rise)
    turn = torch.where(rng.chance(0.6, *shape), 25 + rng.normal(30, *shape), rng.uniform(-30, 200, *shape))
    extension = (15 + rng.normal(27, *shape)).clamp(-65, 80)
    slope = rng.uniform(-30, -3, *shape)
    rise, turn = torch.where(is_flat, slope, rise), torch.where(is_flat, 3 + rng.normal(5, *shape), turn)
    extension = torch.where(is_flat, rng.normal(4, *shape) - slope, extension)
    direction = torch.stack([rng.normal(27, *shape) - 22, rise, turn], dim=-1)
    bend = torch.stack([rng.normal(4, *shape), rng.normal(13, *shape), extension], dim=-1)
    return direction.deg2rad(), bend.deg2rad()


def seated(arms: Arms, is_flat: Tensor, has_table: Tensor, touches: Tensor, rng: Rng) -> tuple[Arms, Solids, Tensor]:
    """From four right arms, two people on either side of a table: their arms, their bodies and its (B,) height."""
    count, joints = len(is_flat), arms.hand.joints
    mirrors = torch.diag_embed(constant([[1, 1, 1], [-1, 1, 1]] * 2, joints)).expand(count, -1, -1, -1)
    arms = arms.moved(mirrors, torch.zeros_like(joints[:, :, 0]))
    closer = _approach(arms.hand.joints[:, 0], arms.hand.joints[:, 1], rng) * touches[:, None]
    shifts = F.pad(closer[:, None], (0, 0, 1, 2))

    held = arms.held.vertices().where(arms.held.half_size[..., None, :1] > 0, -torch.inf)
    solid = torch.cat([arms.hand.vertices, arms.forearm[:, :, :_WRIST_VERTICES], held], dim=2)
    lowest = solid[..., 1].amax(-1) + shifts[..., 1]
    gaps = torch.where(is_flat, 60, 350) * rng.uniform(-0.6, 1, *is_flat.shape).relu().square() - 2
    top_mm = (lowest + gaps)[:, 0].maximum(arms.forearm[:, 0, -1, 1] * ~is_flat[:, 0] * rng.chance(0.6, count))
    drop = top_mm[:, None] - gaps - lowest
    shifts[..., 1] += torch.where(is_flat, drop, (drop + gaps).clamp_max(0)) * has_table[:, None]
    arms = arms.shifted(shifts)

    turn = roma.euler_to_rotmat("y", torch.pi + rng.normal(0.5, count, 1, 1))
    place = constant([0, 0, 450], joints) - turn[..., 2] * rng.uniform(500, 800, count, 1, 1)
    first, other = (sample_body(elbows, has_table, rng) for elbows in arms.forearm[:, :, -1].split(2, dim=1))
    turns = torch.cat([torch.eye(3, device=rng.device).expand(count, 2, 3, 3), turn, turn], dim=1)
    arms = arms.moved(turns, F.pad(place.expand(-1, 2, -1), (0, 0, 2, 0)))
    return arms, joined(first, other.moved(turn, place)), top_mm


def _approach(fixed: Tensor, moving: Tensor, rng: Rng) -> Tensor:
    """(B, 3) the shift that brings a hand's (B, 21, 3) joints up to another's: from its own side, above or below."""
    apart = moving.mean(1) - fixed.mean(1)
    direction = F.normalize(F.normalize(apart) + rng.normal(0.6, len(fixed), 3))
    distances = torch.linspace(220, 20, 26, device=rng.device)
    tried = (moving - apart[:, None])[:, None] + (direction[:, None] * distances[:, None])[:, :, None]
    is_clear = torch.cdist(tried.flatten(1, 2), fixed).view(len(fixed), len(distances), -1).amin(-1) > _SKIN_TO_SKIN_MM
    last_clear = ((~is_clear).cumsum(1) == 0).sum(1).sub(1).clamp_min(0)
    return direction * (distances[last_clear] + rng.uniform(-60, 60, len(fixed)).relu())[:, None] - apart


def sample_body(elbows: Tensor, is_seated: Tensor, rng: Rng) -> Solids:
    """(B, N) solids of a person, in their frame, whose upper arms reach (B, 2, 3) elbows: the right and the left."""
    count = len(elbows)
    centre, half_size, roundness = (constant(part, elbows).expand(count, -1, -1) for part in zip(*_TRUNK, strict=True))
    build = rng.uniform(0.85, 1.2, count, 1, 3) * rng.uniform(0.92, 1.08, count, len(_TRUNK), 3)
    trunk = Solids(centre, roma.rotvec_to_rotmat(rng.normal(0.08, count, len(_TRUNK), 3)), half_size * build, roundness)

    sides = constant([[1, 1, 1], [-1, 1, 1]], elbows).expand(count, -1, -1)
    hips, down = sides * constant([90, 580, 0], elbows), constant([0, 420, 0], elbows)
    knees = hips + torch.where(is_seated[:, None, None], down.roll(1), down) + rng.normal(50, count, 2, 3)
    starts = torch.cat([sides * constant(_SHOULDER_MM, elbows), hips, knees], dim=1)
    radii = constant([46, 46, 78, 78, 55, 55], elbows) * rng.uniform(0.85, 1.3, count, 1)
    return joined(trunk, rods(starts, torch.cat([elbows, knees, knees + down], dim=1), radii))
