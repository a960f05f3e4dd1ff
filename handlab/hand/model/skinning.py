"""Batched linear blend skinning, for the open hand and MANO alike."""

from typing import NamedTuple

import roma
import torch
from torch import Tensor, nn

from handlab.geometry.precision import full_precision
from handlab.hand.model.assets import TO_HAND21, HandAssets, open_hand


class HandMesh(NamedTuple):
    """(B, V, 3) vertices and (B, 21, 3) joints in `HAND21`'s order."""

    vertices: Tensor
    joints: Tensor


class HandModel(nn.Module):
    """Turns pose and shape into a mesh in millimetres. The options that manopth has mean the same here.

    Args:
        assets: The open hand by default, or the result of `read_mano`.
        use_pca: Read the finger pose as `ncomps` coefficients of the hand's components, not 45 axis-angles.
        flat_hand_mean: A zero pose is the flat hand, not the hand's mean pose.
        center_idx: The `HAND21` joint to put at the origin before translating.
        surface_joints: Regress the joints from the posed vertices, as DSF does, not from the bones.
    """

    template: Tensor
    faces: Tensor
    skin_weights: Tensor
    joint_regressor: Tensor
    shape_directions: Tensor
    pose_directions: Tensor
    pose_mean: Tensor
    pose_components: Tensor
    tips: Tensor
    joint_axes: Tensor
    to_hand21: Tensor

    def __init__(
        self,
        assets: HandAssets | None = None,
        use_pca: bool = False,
        ncomps: int = 45,
        flat_hand_mean: bool = True,
        center_idx: int | None = None,
        surface_joints: bool = False,
    ) -> None:
        super().__init__()
        for name, array in (assets or open_hand())._asdict().items():
            self.register_buffer(name, array.clone())
        self.register_buffer("to_hand21", torch.tensor(TO_HAND21), persistent=False)
        self.use_pca, self.flat_hand_mean = use_pca, flat_hand_mean
        self.center_idx, self.surface_joints = center_idx, surface_joints
        self.pose_size = 3 + (ncomps if use_pca else 45)
        self.shape_size = len(self.shape_directions)

    @full_precision
    def forward(self, pose: Tensor, shape: Tensor | None = None, translation_mm: Tensor | None = None) -> HandMesh:
        """Pose the hand.

        Args:
            pose: (B, pose_size) an axis-angle that turns the hand about its wrist, then the fingers.
            shape: (B, shape_size), the mean shape by default.
            translation_mm: (B, 3).
        """
        mesh = self.skin(self.rotations(pose), shape)
        if self.center_idx is not None:
            mesh = HandMesh(*(points - mesh.joints[:, self.center_idx, None] for points in mesh))
        if translation_mm is not None:
            mesh = HandMesh(*(points + translation_mm[:, None] for points in mesh))
        return mesh

    @full_precision
    def rotations(self, pose: Tensor) -> Tensor:
        """(B, 16, 3, 3) for `skin`, from the pose that `forward` takes."""
        if pose.ndim != 2 or pose.shape[1] != self.pose_size:
            raise ValueError(f"pose must have shape (B, {self.pose_size}), not {tuple(pose.shape)}")
        fingers = pose[:, 3:]
        if self.use_pca:
            fingers = fingers @ self.pose_components[: fingers.shape[1]]
        if not self.flat_hand_mean:
            fingers = fingers + self.pose_mean
        return roma.rotvec_to_rotmat(torch.cat([pose[:, :3], fingers], dim=1).view(-1, 16, 3))

    @full_precision
    def skin(self, rotations: Tensor, shape: Tensor | None = None) -> HandMesh:
        """Pose the hand by (B, 16, 3, 3) rotations, each relative to the joint's parent."""
        # Vertices stay (B, 3, V) so that every product below runs along the long axis.
        rest = self.template.T.expand(rotations.shape[0], -1, -1)
        if shape is not None:
            rest = torch.tensordot(shape, self.shape_directions, dims=1) + rest
        rest_joints = (rest @ self.joint_regressor.T).mT
        if len(self.pose_directions):
            bend = (rotations[:, 1:] - torch.eye(3, device=rotations.device)).flatten(1)
            rest = rest + torch.tensordot(bend, self.pose_directions, dims=1)

        orientations, joints = _chain(rotations, rest_joints)
        shifts = joints - (orientations @ rest_joints[..., None])[..., 0]
        turns = (orientations.flatten(2).mT @ self.skin_weights.T).unflatten(1, (3, 3))
        vertices = (turns * rest[:, None]).sum(2) + shifts.mT @ self.skin_weights.T
        if self.surface_joints:
            joints = (vertices @ self.joint_regressor.T).mT
        return HandMesh(vertices.mT, torch.cat([joints, vertices[..., self.tips].mT], dim=1)[:, self.to_hand21])

    def orientations(self, rotations: Tensor) -> Tensor:
        """(B, 16, 3, 3) each bone's rotation from rest, given those relative to the parents."""
        return _chain(rotations, rotations.new_zeros(len(rotations), 16, 3))[0]

    @full_precision
    def skeletal(self) -> "HandModel":
        """A hand with the same bones whose only vertices are its 21 joints, and which is that much quicker to pose."""
        assets = HandAssets(*(getattr(self, name) for name in HandAssets._fields))
        return HandModel(assets.skeletal()).to(self.template.device)


def _chain(rotations: Tensor, rest_joints: Tensor) -> tuple[Tensor, Tensor]:
    """Each joint's orientation and position, walking the five digits together."""
    local = rotations[:, 1:].unflatten(1, (5, 3)).unbind(2)
    rest = (rest_joints[:, :1], *rest_joints[:, 1:].unflatten(1, (5, 3)).unbind(2))
    orientations, positions = [rotations[:, :1]], [rest[0]]
    for level in range(3):
        bone = rest[level + 1] - rest[level]
        positions.append(positions[-1] + (orientations[-1] @ bone[..., None])[..., 0])
        orientations.append(orientations[-1] @ local[level])

    def in_joint_order(levels: list[Tensor]) -> Tensor:
        return torch.cat([levels[0], torch.stack(levels[1:], dim=2).flatten(1, 2)], dim=1)

    return in_joint_order(orientations), in_joint_order(positions)
