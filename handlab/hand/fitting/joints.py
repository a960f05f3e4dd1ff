"""Poses the hand model so that its joints meet labelled ones."""

from typing import NamedTuple

import roma
import torch
from torch import Tensor

from handlab.geometry.precision import full_precision
from handlab.hand.fitting.solver import Anchor, HandSolver, HandState, point_rows
from handlab.hand.model.skinning import HandModel
from handlab.skeletons import HAND21, Skeleton

_STEPS, _SHAPE_RESPONSE_AT = 10, (0, 5)
# The step from which a joint counts. A curled finger's tip would otherwise pull it round the wrong way.
_JOINS_AT = {"dip": 1, "tip": 3}
_START_FLEXION = 0.45
# Millimetres that a radian of twist, spread and flexion counts as: at a finger's joints, and then at the thumb's.
_STIFFNESS = 4 * ((12, 3, 0.5), (25, 25, 0.7), (25, 25, 1.2)) + ((4, 1, 1), (12, 8, 1), (20, 20, 1))
_SHAPE_STIFFNESS = 1.5
_STAND_IN_WEIGHT = 0.15  # of a label that the model has only a blend of its own joints for
_RIGID = ("wrist", "palm", "thumb_cmc", "index_mcp", "middle_mcp", "ring_mcp", "pinky_mcp")


class JointFit(NamedTuple):
    """(B, 15, 3) finger and (B, 3) wrist axis-angles, and (B,) the mean error over the joints that the model has."""

    fingers: Tensor
    wrists: Tensor
    error_mm: Tensor


@torch.no_grad()
@full_precision
def fit_joints(hand: HandModel, joints_xyz_mm: Tensor, skeleton: Skeleton) -> JointFit:
    """Fit pose, size and shape to each of (B, K, 3) right hands. The skeleton must have the fingers' bases."""
    solver, blend = HandSolver(hand.skeletal()), joints_xyz_mm.new_tensor(skeleton.from_hand21())
    is_own = torch.tensor([joint in HAND21.joints for joint in skeleton.joints], device=blend.device)
    weights, targets = torch.where(is_own, 1, _STAND_IN_WEIGHT), joints_xyz_mm - joints_xyz_mm.mean(1, keepdim=True)
    state = _aligned_palms(solver, targets, blend, [i for i, joint in enumerate(skeleton.joints) if joint in _RIGID])
    anchor = Anchor(state.angles, blend.new_tensor(_STIFFNESS), state.shape, _SHAPE_STIFFNESS)
    joins_at = blend.new_tensor([_JOINS_AT.get(joint.rpartition("_")[2], 0) for joint in skeleton.joints])
    for step in range(_STEPS):
        if step in _SHAPE_RESPONSE_AT:
            response = solver.shape_response(state)
        linear = solver.linearise(state, response)
        jacobian = (blend @ linear.joints.flatten(2)).unflatten(2, (3, -1))
        rows = point_rows(jacobian, blend @ linear.mesh.joints, targets, weights * (joins_at <= step))
        state = solver.step(state, anchor, rows)
    errors = (blend @ solver.mesh(state).joints - targets).norm(dim=-1)
    return JointFit(solver.fingers(state), roma.rotmat_to_rotvec(state.wrist), errors[:, is_own].mean(1))


def _aligned_palms(solver: HandSolver, targets: Tensor, blend: Tensor, rigid: list[int]) -> HandState:
    """Half-closed hands whose palms lie on the targets'."""
    count, angles = len(targets), targets.new_tensor([0, 0, _START_FLEXION]).expand(len(targets), 15, 3)
    rest = HandState(
        targets.new_zeros(count, 3),
        targets.new_ones(count),
        torch.eye(3, device=targets.device).expand(count, 3, 3),
        angles,
        targets.new_zeros(count, solver.hand.shape_size),
    )
    palm = (blend @ solver.mesh(HandState(*(values[:1] for values in rest))).joints)[:, rigid].expand(count, -1, -1)
    wrist, shift, scale = roma.rigid_points_registration(palm, targets[:, rigid], compute_scaling=True)
    return rest._replace(translation_mm=shift, scale=scale, wrist=wrist)
