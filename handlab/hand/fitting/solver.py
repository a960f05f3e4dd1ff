"""Fits the hand model by damped Gauss-Newton steps, a batch of hands at a time.

A step solves for the translation, the scale, the wrist's turn, 45 finger angles and the shape. Each observation is a
row: how a distance in millimetres changes with those unknowns, and how much it should change.
"""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.hand.model.assets import PARENTS
from handlab.hand.model.skinning import HandMesh, HandModel

# Degrees of twist, spread and flexion at a finger's three joints and then at the thumb's.
_FINGER_LIMITS = (((-25, -35, -45), (25, 35, 105)), ((-8, -8, -15), (8, 8, 120)), ((-8, -8, -25), (8, 8, 95)))
_THUMB_LIMITS = (((-50, -75, -65), (50, 55, 55)), ((-20, -25, -35), (20, 25, 80)), ((-10, -10, -45), (10, 10, 95)))
_LIMIT_STIFFNESS = 60.0  # mm of error that one radian past a limit counts as
_DAMPING = (0.05, 5.0, 5.0, 4.0, 0.2)  # of a step in translation, scale, the wrist, an angle and a shape coefficient
_LARGEST_TURN = 0.6  # radians in one step


class HandState(NamedTuple):
    """A batch of posed hands.

    Attributes:
        translation_mm: (B, 3) of the wrist.
        scale: (B,).
        wrist: (B, 3, 3) from the resting hand.
        angles: (B, 15, 3) each finger joint's axis-angle along its own twist, spread and flexion axes.
        shape: (B, S).
    """

    translation_mm: Tensor
    scale: Tensor
    wrist: Tensor
    angles: Tensor
    shape: Tensor


class Rows(NamedTuple):
    """Rows of a least-squares problem: its (B, R, P) Jacobian and (B, R) residuals, both already weighted."""

    jacobian: Tensor
    residuals: Tensor


class Anchor(NamedTuple):
    """Where angles and shape stay when nothing is observed, and what a unit away from there counts as in mm."""

    angles: Tensor
    angle_stiffness: Tensor
    shape: Tensor
    shape_stiffness: float


class Linearised(NamedTuple):
    """A mesh, and the (B, V, 3, P) derivatives of its vertices and (B, 21, 3, P) of its joints."""

    mesh: HandMesh
    vertices: Tensor
    joints: Tensor


class HandSolver:
    """For one hand model, on its device."""

    def __init__(self, hand: HandModel) -> None:
        self.hand, device = hand, hand.template.device
        moves = torch.eye(len(PARENTS), device=device)
        for joint, parent in enumerate(PARENTS[1:], start=1):
            moves[joint] += moves[parent]
        skeletal = hand.skeletal()
        # How much of each joint's turn reaches each vertex, and then each of the 21 joints.
        self._influence = torch.cat([hand.skin_weights, skeletal.skin_weights[hand.to_hand21]]) @ moves
        self._pivots = hand.to_hand21.argsort()[: len(PARENTS)]
        self._low, self._high = hand.template.new_tensor(4 * _FINGER_LIMITS + _THUMB_LIMITS).deg2rad().unbind(1)
        self._sizes = [3, 1, 3, 45, hand.shape_size]
        self._damping = hand.template.new_tensor(_DAMPING).repeat_interleave(torch.tensor(self._sizes, device=device))

    def fingers(self, state: HandState) -> Tensor:
        """(B, 15, 3) axis-angles, as the hand model takes them."""
        return (state.angles[..., None] * self.hand.joint_axes[1:]).sum(-2)

    def angles(self, finger_rotations: Tensor) -> Tensor:
        """The inverse, from (B, 15, 3, 3)."""
        return (roma.rotmat_to_rotvec(finger_rotations)[..., None, :] * self.hand.joint_axes[1:]).sum(-1)

    def mesh(self, state: HandState) -> HandMesh:
        mesh = self.hand.skin(self._rotations(state), state.shape)
        scale, shift = state.scale[:, None, None], state.translation_mm[:, None]
        return HandMesh(*((points - mesh.joints[:, :1]) * scale + shift for points in mesh))

    def shape_response(self, state: HandState) -> Tensor:
        """(B, V + 21, 3, S) how the points move with the shape. It changes slowly, so it can serve several steps."""
        count = self.hand.shape_size + 1
        nudged = HandState(*(values.repeat_interleave(count, dim=0) for values in state))
        nudges = torch.eye(count, device=state.shape.device)[:, 1:].repeat(len(state.shape), 1)
        points = torch.cat(self.mesh(nudged._replace(shape=nudged.shape + nudges)), dim=1).unflatten(0, (-1, count))
        return (points[:, 1:] - points[:, :1]).permute(0, 2, 3, 1)

    def linearise(self, state: HandState, shape_response: Tensor) -> Linearised:
        mesh = self.mesh(state)
        points, pivots = (p - state.translation_mm[:, None] for p in (torch.cat(mesh, 1), mesh.joints[:, self._pivots]))
        # A turn about axis a through pivot c moves p by a x p - a x c: one product with (p, 1) for every angle.
        axes = self._turning_axes(state)
        levers = torch.linalg.cross(axes[..., None, :], torch.eye(3, device=axes.device).expand(*axes.shape, 3))
        offsets = torch.linalg.cross(pivots[:, :, None].expand_as(axes), axes)
        moves = torch.cat([levers, offsets[..., None, :]], dim=-2).permute(0, 3, 4, 1, 2).flatten(2)
        turns = (F.pad(points, (0, 1), value=1) @ moves).unflatten(2, (3, -1))
        turns = turns.mul_(self._influence.repeat_interleave(3, dim=1)[:, None])
        shifts = torch.eye(3, device=axes.device).expand(*points.shape, 3)
        jacobian = torch.cat([shifts, points[..., None], turns, shape_response], dim=-1)
        return Linearised(mesh, *jacobian.split([mesh.vertices.shape[1], mesh.joints.shape[1]], dim=1))

    def step(self, state: HandState, anchor: Anchor, *observations: Rows) -> HandState:
        jacobian, residuals = (torch.cat(parts, dim=1) for parts in zip(*observations, strict=True))
        excess = state.angles.clamp(self._low, self._high) - state.angles
        on_angles, on_limits = anchor.angle_stiffness.square(), _LIMIT_STIFFNESS**2 * (excess != 0)
        on_shape = torch.full_like(state.shape, anchor.shape_stiffness**2)
        stiffness = torch.cat([(on_angles + on_limits).flatten(1), on_shape], dim=1)
        angle_pull = on_angles * (anchor.angles - state.angles) + on_limits * excess
        pull = torch.cat([angle_pull.flatten(1), on_shape * (anchor.shape - state.shape)], dim=1)

        free = (sum(self._sizes[:3]), 0)
        curvature = jacobian.mT @ jacobian
        curvature.diagonal(dim1=1, dim2=2).add_(F.pad(stiffness, free) + self._damping.square())
        gradient = jacobian.mT @ residuals[..., None] + F.pad(pull, free)[..., None]
        change = torch.cholesky_solve(gradient, torch.linalg.cholesky_ex(curvature).L)[..., 0].nan_to_num_(0, 0, 0)
        shift, growth, turn, bend, reshape = change.split(self._sizes, dim=1)
        return HandState(
            state.translation_mm + shift,
            state.scale * growth[:, 0].clamp(-0.3, 0.3).exp(),
            roma.rotvec_to_rotmat(turn) @ state.wrist,
            state.angles + bend.clamp(-_LARGEST_TURN, _LARGEST_TURN).view_as(state.angles),
            state.shape + reshape,
        )

    def _rotations(self, state: HandState) -> Tensor:
        return torch.cat([state.wrist[:, None], roma.rotvec_to_rotmat(self.fingers(state))], dim=1)

    def _turning_axes(self, state: HandState) -> Tensor:
        """(B, 16, 3, 3) the axis, in the camera's frame, about which each unknown angle turns what it carries."""
        vector = self.fingers(state)[..., None, :]
        angle, own = vector.norm(dim=-1, keepdim=True).clamp_min(1e-2), self.hand.joint_axes[1:]
        once = torch.linalg.cross(vector, own[None])
        # The left Jacobian of the exponential map, applied to each of the joint's own axes.
        local = (
            own + (1 - angle.cos()) / angle**2 * once + (angle - angle.sin()) / angle**3 * vector.cross(once, dim=-1)
        )
        parents = self.hand.orientations(self._rotations(state))[:, list(PARENTS[1:])]
        return torch.cat([torch.eye(3, device=own.device).expand(len(local), 1, 3, 3), local @ parents.mT], dim=1)


def point_rows(jacobian: Tensor, points: Tensor, targets: Tensor, weights: Tensor) -> Rows:
    """Draw (B, K, 3) points, whose derivatives are (B, K, 3, P), to targets, with weights that broadcast to (B, K)."""
    return Rows(
        (jacobian * weights[..., None, None]).flatten(1, 2), ((targets - points) * weights[..., None]).flatten(1)
    )
