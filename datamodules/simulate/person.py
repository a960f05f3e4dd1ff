"""A person who moves one hand in front of a camera."""

from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from datamodules.simulate.shading import unit_sphere
from handlab.geometry.meshes import join_meshes, vertex_normals
from handlab.geometry.rng import Rng
from handlab.hand import HandAssets, HandModel, open_hand
from handlab.hand.model.shapes import digit_stretch
from handlab.hand.synthesis.forearm import forearm_mesh, plain_sleeve
from handlab.hand.synthesis.poses import sample_poses
from handlab.hand.synthesis.sampler import PALM_TO_CAMERA

FRAMES_PER_KEY = 5
# In the model's joint order: index, middle, pinky, ring, thumb.
_DIGIT_GROWTH = (-0.04, 0.02, 0.16, 0.03, -0.07)
_PLUMPNESS_MM = 0.9
_SIZE = 1.04


class Performance(NamedTuple):
    """(T, V, 3) vertices and (F, 3) faces of the whole person, and the hand's (T, 21, 3) joints."""

    vertices: Tensor
    faces: Tensor
    joints: Tensor


def stranger_hand() -> HandAssets:
    """The open hand, changed in ways that its shape space cannot express."""
    hand = open_hand()
    template = hand.template + sum(growth * digit_stretch(hand, digit) for digit, growth in enumerate(_DIGIT_GROWTH))
    return hand._replace(template=_SIZE * (template + _PLUMPNESS_MM * vertex_normals(hand.template, hand.faces)))


class Person:
    """Moves smoothly between random poses, about 750 mm from a camera at the origin."""

    def __init__(self, frames: int, rng: Rng) -> None:
        self.hand = HandModel(stranger_hand())
        keys = frames // FRAMES_PER_KEY + 2
        self.fingers = sample_poses(self.hand, keys, rng)
        self.wrist_mm = torch.tensor([-90.0, 60.0, 780.0]) + rng.uniform(-90, 90, keys, 3)
        # The forearm turns about itself, leans towards the camera and swings sideways; the wrist bends on it.
        turn = rng.normal(45, keys).clamp(-110, 110)
        self.arm = torch.stack([turn, rng.uniform(10, 60, keys), rng.normal(20, keys)], dim=1).deg2rad()
        bend = torch.stack([torch.zeros(keys), rng.normal(10, keys), rng.uniform(-25, 55, keys)], dim=1)
        self.bend = bend.deg2rad()

    @torch.no_grad()
    def perform(self, frames: Tensor, hand_scale: Tensor, with_body: bool = True) -> Performance:
        """The person at (T,) frame numbers, with the hand and forearm at (T,) sizes."""
        key, phase = frames // FRAMES_PER_KEY, frames % FRAMES_PER_KEY / FRAMES_PER_KEY

        def between(keys: Tensor) -> Tensor:
            return keys[key].flatten(1).lerp(keys[key + 1].flatten(1), phase[:, None])

        bend, wrist_mm = between(self.bend), between(self.wrist_mm)[:, None]
        hand = self.hand(F.pad(between(self.fingers), (3, 0)))
        arm, arm_faces = forearm_mesh(bend, torch.full_like(phase, 1.15), plain_sleeve(5.0))
        arm_rotation = roma.euler_to_rotmat("yxz", between(self.arm)) @ torch.tensor(PALM_TO_CAMERA)
        placement = hand_scale[:, None, None] * (arm_rotation @ roma.rotvec_to_rotmat(-bend)).mT
        vertices, joints, arm = (points @ placement + wrist_mm for points in (hand.vertices, hand.joints, arm))
        body = _body(elbow=arm[:, -1]) if with_body else []
        return Performance(*join_meshes((vertices, self.hand.faces), (arm, arm_faces), *body), joints)


def _body(elbow: Tensor) -> list[tuple[Tensor, Tensor]]:
    """A chest, a head, and an upper arm that reaches the (T, 3) elbow."""
    sphere, faces = unit_sphere()
    chest = sphere * torch.tensor([210, 400, 115]) + torch.tensor([70, 290, 1170])
    head = sphere * torch.tensor([80, 115, 95]) + torch.tensor([70, -200, 1140])
    shoulder = torch.tensor([-110.0, 20.0, 1160.0])
    upper_arm = 48 * sphere + torch.where(sphere[:, 1:2] < 0, shoulder, elbow[:, None])
    return [(part.expand(len(elbow), -1, -1), faces) for part in (chest, head, upper_arm)]
