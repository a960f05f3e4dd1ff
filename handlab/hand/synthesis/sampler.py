"""Labelled depth crops, rendered on demand."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.errors import InputError, require_positive
from handlab.geometry import CropWindow
from handlab.geometry.meshes import join_meshes
from handlab.geometry.precision import full_precision
from handlab.geometry.render import Renderer
from handlab.geometry.rng import Rng
from handlab.hand.model.skinning import HandMesh, HandModel
from handlab.hand.synthesis.banks import PoseBank, read_bank
from handlab.hand.synthesis.forearm import sample_forearms
from handlab.hand.synthesis.poses import sample_poses, sample_varied_poses
from handlab.hand.synthesis.sensors import (
    add_backdrop,
    add_sensor_noise,
    as_low_resolution,
    as_structured_light,
    as_time_of_flight,
    drop_information,
)

# Turns the resting hand so that its palm faces the camera with the fingers up.
PALM_TO_CAMERA = ((0.0, 0.0, 1.0), (1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
_POSE_JITTER_RADIANS = 0.025
_FRONTAL_TILT_RADIANS = 0.5
_ARM_HIDES_HAND_COSINE = 0.85
_HELD_OUT_SEED = 0


@dataclass(frozen=True)
class Synthesis:
    """How rendered hands vary. The defaults are DSF's.

    Attributes:
        poses: Finger poses drawn from the procedural prior once, at the start.
        bank: Take the poses from this file of `handlab data fit-poses`, or from this MANO file, instead.
        shape_deviation: Of each shape coefficient.
        view: Share of hands seen from any direction. The rest are seen as the bank saw them, or else
            have the palm roughly towards the camera.
        roll_degrees: How far from upright that rest may turn in the picture.
        distance_mm: Range of distances from the camera.
        cube_mm: Side of the crop's cube.
        scale: The cube's side varies by up to this share.
        shift_mm: The cube's centre lies up to this far from the mean joint, along each axis.
        drop: Share of hands with pose-guided information dropping.
        forearm: Share of hands that have a forearm. One that would hide the hand is left out.
        backdrop: Share of hands with a surface close behind them.
        noise: Imitate what depth sensors have in common: ragged edges, holes and noisy depth.
        varied_poses: Draw from a broader procedural prior.
        structured_light: Share of hands with that kind of sensor's artefacts.
        time_of_flight: Share with that kind's. No hand has both.
        low_resolution: Share seen through pixels that are larger than the crop's.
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
    bank: str | None = None
    varied_poses: bool = False
    structured_light: float = 0.0
    time_of_flight: float = 0.0
    low_resolution: float = 0.0

    def __post_init__(self) -> None:
        require_positive(poses=self.poses, cube_mm=self.cube_mm, distance_mm=self.distance_mm[0])
        if self.distance_mm[0] > self.distance_mm[1] or not 0 <= self.scale < 1:
            raise InputError("In synthesis, distance_mm goes from near to far, and scale from 0 to under 1.")
        if self.structured_light + self.time_of_flight > 1:
            raise InputError("In synthesis, structured_light and time_of_flight are shares that add up to at most 1.")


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
        self.hand, self.synthesis, self.size, self.aimed, self.renderer = hand, synthesis, size, aimed, renderer
        if synthesis.bank:
            self.bank = read_bank(Path(synthesis.bank), hand)
        else:
            prior = sample_varied_poses if synthesis.varied_poses else sample_poses
            self.bank = PoseBank(prior(hand, synthesis.poses, Rng(0, device=hand.template.device)))
        self.palm_to_camera = hand.template.new_tensor(PALM_TO_CAMERA)

    @torch.no_grad()
    @full_precision
    def __call__(self, count: int, rng: Rng) -> RenderedHands:
        settings = self.synthesis
        picks = rng.integers(len(self.bank.fingers), count)
        mesh = self._articulate(picks, rng)
        rotation, middle = self._view(picks, rng), mesh.joints.mean(1, keepdim=True)
        scene, faces = mesh.vertices, self.hand.faces
        if settings.forearm:
            arms, arm_faces = sample_forearms(count, rng)
            towards_camera = -(F.normalize(arms[:, -1:], dim=-1) @ rotation.mT)[..., 2:]
            wanted = rng.chance(settings.forearm, count, 1, 1) & (towards_camera < _ARM_HIDES_HAND_COSINE)
            # An arm that is not wanted shrinks to a point, which draws nothing.
            arms = arms * wanted + mesh.joints[:, :1]
            scene, faces = join_meshes((scene, faces), (arms, arm_faces))

        position = F.pad(rng.uniform(*settings.distance_mm, count, 1), (2, 0))
        window = CropWindow.around(
            position + rng.uniform(-settings.shift_mm, settings.shift_mm, count, 3),
            settings.cube_mm * rng.uniform(1 - settings.scale, 1 + settings.scale, count),
            self.aimed,
        )
        scene, joints = (
            window.sensor_to_xyz((points - middle) @ rotation.mT + position[:, None]) for points in (scene, mesh.joints)
        )
        crop = self._corrupt(window.render(scene, faces, self.size, self.renderer), window.xyz_to_uvd(joints), rng)
        return RenderedHands(crop, window, HandMesh(scene[:, : mesh.vertices.shape[1]], joints))

    def numbered(self, numbers: Tensor) -> RenderedHands:
        """Held-out hands, each the same for its number whatever else is in the batch."""
        hands = [self(1, Rng(_HELD_OUT_SEED, number, device=numbers.device)) for number in numbers.tolist()]
        crops, windows, meshes = zip(*hands, strict=True)
        window, mesh = (map(torch.cat, zip(*parts, strict=True)) for parts in (windows, meshes))
        return RenderedHands(torch.cat(crops), CropWindow(*window), HandMesh(*mesh))

    def _articulate(self, picks: Tensor, rng: Rng) -> HandMesh:
        count = len(picks)
        fingers = self.bank.fingers[picks] + rng.normal(_POSE_JITTER_RADIANS, count, 15, 3)
        rotations = roma.rotvec_to_rotmat(torch.cat([torch.zeros_like(fingers[:, :1]), fingers], dim=1))
        return self.hand.skin(rotations, rng.normal(self.synthesis.shape_deviation, count, self.hand.shape_size))

    def _view(self, picks: Tensor, rng: Rng) -> Tensor:
        count = len(picks)
        anywhere = roma.unitquat_to_rotmat(roma.quat_normalize(rng.normal(1, count, 4)))
        roll = rng.uniform(-self.synthesis.roll_degrees, self.synthesis.roll_degrees, count, 1).deg2rad()
        turns = torch.cat([rng.normal(_FRONTAL_TILT_RADIANS, count, 2), roll], dim=1)
        if self.bank.wrists is None:
            usual = roma.euler_to_rotmat("xyz", turns) @ self.palm_to_camera
        else:
            usual = roma.rotvec_to_rotmat(self.bank.wrists[picks])
        return torch.where(rng.chance(self.synthesis.view, count, 1, 1), anywhere, usual)

    def _corrupt(self, crop: Tensor, joints_uvd: Tensor, rng: Rng) -> Tensor:
        settings = self.synthesis
        if settings.backdrop:
            crop = add_backdrop(crop, joints_uvd, settings.backdrop, rng)
        if settings.structured_light or settings.time_of_flight:
            kind = rng.uniform(0, 1, len(crop))
            crop = _for_some(crop, kind < settings.structured_light, as_structured_light, rng)
            crop = _for_some(crop, 1 - kind < settings.time_of_flight, as_time_of_flight, rng)
        if settings.noise:
            crop = add_sensor_noise(crop, rng)
        if settings.low_resolution:
            crop = _for_some(crop, rng.chance(settings.low_resolution, len(crop)), as_low_resolution, rng)
        if settings.drop:
            dropped = drop_information(crop, joints_uvd, rng)
            crop = torch.where(rng.chance(settings.drop, len(crop), 1, 1), dropped, crop)
        return crop


def _for_some(crop: Tensor, chosen: Tensor, change: Callable[[Tensor, Rng], Tensor], rng: Rng) -> Tensor:
    """One CPU saves work by picking the crops out. A GPU would have to stop and count them."""
    if not crop.is_cpu or rng.share:
        return torch.where(chosen[:, None, None], change(crop, rng), crop)
    return crop.index_put((chosen,), change(crop[chosen], rng)) if chosen.any() else crop
