"""Labelled depth crops, rendered on demand."""

from dataclasses import dataclass
from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import InputError, require_positive
from handlab.geometry import CropWindow
from handlab.geometry.draws import Draws
from handlab.geometry.meshes import join_meshes
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer
from handlab.hand.corruptions import add_backdrop, add_sensor_noise, drop_information
from handlab.hand.forearm import sample_forearms
from handlab.hand.model import HandMesh, HandModel
from handlab.hand.prior import sample_poses

# Turns the resting hand so that its palm faces the camera with the fingers up.
PALM_TO_CAMERA = ((0.0, 0.0, 1.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
_POSE_JITTER_RADIANS = 0.025
_FRONTAL_TILT_RADIANS = 0.5
_ARM_HIDES_HAND_COSINE = 0.85


@dataclass(frozen=True)
class Synthesis:
    """How rendered hands vary. The defaults are DSF's.

    Attributes:
        poses: Finger poses drawn from the prior once, at the start.
        shape_deviation: Of each shape coefficient.
        view: Share of hands seen from any direction. The rest have the palm roughly towards the camera.
        roll_degrees: How far from upright that rest may turn in the picture.
        distance_mm: Range of distances from the camera.
        cube_mm: Side of the crop's cube.
        scale: The cube's side varies by up to this share.
        shift_mm: The cube's centre lies up to this far from the mean joint, along each axis.
        drop: Share of hands with pose-guided information dropping.
        forearm: Share of hands that have a forearm. One that would hide the hand is left out.
        backdrop: Share of hands with a surface close behind them.
        noise: Imitate depth sensors.
    """

    poses: int = 100_000
    shape_deviation: float = 1.25
    view: float = 1.0
    roll_degrees: float = 45.0
    distance_mm: tuple[float, float] = (500.0, 1200.0)
    cube_mm: float = 250.0
    scale: float = 0.2
    shift_mm: float = 20.0
    drop: float = 0.0
    forearm: float = 0.0
    backdrop: float = 0.0
    noise: bool = False

    def __post_init__(self) -> None:
        require_positive(poses=self.poses, cube_mm=self.cube_mm, distance_mm=self.distance_mm[0])
        if self.distance_mm[0] > self.distance_mm[1] or not 0 <= self.scale < 1:
            raise InputError("In synthesis, distance_mm goes from near to far, and scale from 0 to under 1.")


class RenderedHands(NamedTuple):
    """(B, S, S) normalised crops, their cameras, and the true mesh in xyz units."""

    crop: Tensor
    window: CropWindow
    mesh: HandMesh


class HandSampler:
    """Draws and renders hands on the device that `hand` is on."""

    def __init__(
        self,
        hand: HandModel,
        synthesis: Synthesis,
        size: int,
        aimed: bool = False,
        renderer: Renderer = "native",
    ) -> None:
        self.hand, self.synthesis, self.size, self.aimed, self.renderer = (
            hand,
            synthesis,
            size,
            aimed,
            renderer,
        )
        self.poses = sample_poses(hand, synthesis.poses, Draws(0, device=hand.template.device))
        self.palm_to_camera = self.poses.new_tensor(PALM_TO_CAMERA)

    @torch.no_grad()
    @full_precision
    def __call__(self, count: int, draws: Draws) -> RenderedHands:
        settings = self.synthesis
        mesh = self._articulate(count, draws)
        rotation, middle = self._view(count, draws), mesh.joints.mean(1, keepdim=True)
        scene, faces = mesh.vertices, self.hand.faces
        if settings.forearm:
            arms, arm_faces = sample_forearms(count, draws)
            towards_camera = -(F.normalize(arms[:, -1:], dim=-1) @ rotation.mT)[..., 2:]
            wanted = draws.chance(settings.forearm, count, 1, 1) & (towards_camera < _ARM_HIDES_HAND_COSINE)
            # An arm that is not wanted shrinks to a point, which draws nothing.
            arms = arms * wanted + mesh.joints[:, :1]
            scene, faces = join_meshes((scene, faces), (arms, arm_faces))

        position = F.pad(draws.uniform(*settings.distance_mm, count, 1), (2, 0))
        window = CropWindow.around(
            position + draws.uniform(-settings.shift_mm, settings.shift_mm, count, 3),
            settings.cube_mm * draws.uniform(1 - settings.scale, 1 + settings.scale, count),
            self.aimed,
        )
        scene, joints = (
            window.sensor_to_xyz((points - middle) @ rotation.mT + position[:, None]) for points in (scene, mesh.joints)
        )
        crop = self._corrupt(window.render(scene, faces, self.size, self.renderer), window.xyz_to_uvd(joints), draws)
        return RenderedHands(crop, window, HandMesh(scene[:, : mesh.vertices.shape[1]], joints))

    def _articulate(self, count: int, draws: Draws) -> HandMesh:
        fingers = self.poses[draws.integers(len(self.poses), count)] + draws.normal(_POSE_JITTER_RADIANS, count, 15, 3)
        rotations = roma.rotvec_to_rotmat(torch.cat([torch.zeros_like(fingers[:, :1]), fingers], dim=1))
        return self.hand.skin(rotations, draws.normal(self.synthesis.shape_deviation, count, self.hand.shape_size))

    def _view(self, count: int, draws: Draws) -> Tensor:
        anywhere = roma.unitquat_to_rotmat(roma.quat_normalize(draws.normal(1, count, 4)))
        roll = draws.uniform(-self.synthesis.roll_degrees, self.synthesis.roll_degrees, count, 1).deg2rad()
        turns = torch.cat([draws.normal(_FRONTAL_TILT_RADIANS, count, 2), roll], dim=1)
        frontal = roma.euler_to_rotmat("xyz", turns) @ self.palm_to_camera
        return torch.where(draws.chance(self.synthesis.view, count, 1, 1), anywhere, frontal)

    def _corrupt(self, crop: Tensor, joints_uvd: Tensor, draws: Draws) -> Tensor:
        settings = self.synthesis
        if settings.backdrop:
            crop = add_backdrop(crop, joints_uvd, settings.backdrop, draws)
        if settings.noise:
            crop = add_sensor_noise(crop, draws)
        if settings.drop:
            dropped = drop_information(crop, joints_uvd, draws)
            crop = torch.where(draws.chance(settings.drop, len(crop), 1, 1), dropped, crop)
        return crop
