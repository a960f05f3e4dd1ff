"""Whole rendered scenes and scripted sequences, seen by the frozen simulated sensor, which no training uses."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from datamodules.simulate.person import stranger_hand
from datamodules.simulate.sensor import Sensor
from handlab.geometry import render_depth
from handlab.geometry.meshes import join_meshes
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.synthesis.people import Arms, ArmSampler, sample_body
from handlab.hand.synthesis.rooms import sample_table
from handlab.hand.synthesis.scenes import SceneSampler, Staging
from handlab.hand.synthesis.solids import facing
from handlab.sensing.cameras import Camera
from handlab.sensing.patches import Patch

CAMERA = Camera(380, 380, 239.5, 179.5, (360, 480))
SENSOR = Sensor(baseline_mm=50, window_px=3)
_POSES, _SKIN_MM = 2000, 22.0
_EYES_MM, _OVERHEAD_MM, _OPPOSITE_MM = (0.0, -260.0, 150.0), (0.0, -650.0, 30.0), (0.0, -100.0, 800.0)


class Staged(NamedTuple):
    """A frame, and its hands' (N, 21, 3) joints, (N,) sides and (N, 21) joints that nothing hides."""

    depth_mm: np.ndarray
    joints: np.ndarray
    is_left: np.ndarray
    is_visible: np.ndarray


def lone_scenes(count: int, seed: int, **staging: object) -> Iterator[Staged]:
    sampler = SceneSampler(HandModel(stranger_hand()), Staging(poses=_POSES, **staging))
    for number in range(count):
        scenes = sampler(1, Rng(seed, number))
        yield _seen(scenes.vertices, scenes.faces, scenes.hands.joints[0], scenes.is_left[0], seed, number)


class Scripts:
    """Sequences of one person's arms."""

    def __init__(self) -> None:
        self.hand = HandModel(stranger_hand())
        self.arms = ArmSampler(self.hand, _POSES, 1.0)

    def lowering(self, seed: int, is_worn: bool, frames: int = 12) -> Iterator[Staged]:
        """A flat right hand comes down from 150 mm until it lies on a table, seen from the head or from above."""
        rng = Rng(seed)
        arms, forearm_faces = self.arms(torch.ones(1, 1, dtype=torch.bool), torch.zeros(1, 1, dtype=torch.bool), rng)
        table, middle = sample_table(arms.hand.vertices[..., 1].amax((1, 2)), rng), arms.hand.joints.mean((0, 1, 2))
        table = table._replace(half_size=table.half_size + torch.tensor([300, 0, 300]))
        eye = torch.tensor(_EYES_MM) if is_worn else middle + torch.tensor(_OVERHEAD_MM)
        for number, height_mm in enumerate(150 * torch.linspace(1, 0, frames).square()):
            raised = arms.shifted(height_mm * torch.tensor([[[0, -1.0, 0]]]))
            yield self._shot(raised, forearm_faces, table.box_mesh(), eye, middle, seed, number)

    def crossing(self, seed: int, frames: int = 25) -> Iterator[Staged]:
        """A right and a left hand change places, one passing 130 mm in front of the other."""
        rng, never = Rng(seed), torch.zeros(1, 2, dtype=torch.bool)
        arms, forearm_faces = self.arms(never, never, rng)
        arms = arms.moved(torch.diag_embed(torch.tensor([[[1.0, 1, 1], [-1, 1, 1]]])), torch.zeros(1, 2, 3))
        middle = torch.tensor([0, 100.0, 450])
        for number, across_mm in enumerate(torch.linspace(170, -170, frames)):
            places = middle + torch.tensor([[across_mm, -20, 65], [-across_mm, 20, -65]])
            moved = arms.shifted(places - arms.hand.joints.mean(2))
            body = sample_body(moved.forearm[:, :, -1], never[:, 0], Rng(seed, 1)).mesh()
            yield self._shot(moved, forearm_faces, body, middle + torch.tensor(_OPPOSITE_MM), middle, seed, number)

    def _shot(
        self, arms: Arms, forearm_faces: Tensor, rest: tuple[Tensor, Tensor], eye: Tensor, target: Tensor, *keys: int
    ) -> Staged:
        hands = ((hand, self.hand.faces) for hand in arms.hand.vertices.unbind(1))
        vertices, faces = join_meshes(*hands, *((arm, forearm_faces) for arm in arms.forearm.unbind(1)), rest)
        axes, joints = facing(target - eye), arms.hand.joints[0]
        return _seen((vertices - eye) @ axes, faces, (joints - eye) @ axes, torch.arange(len(joints)) == 1, *keys)


def _seen(vertices: Tensor, faces: Tensor, joints: Tensor, is_left: Tensor, *keys: int) -> Staged:
    true_mm = render_depth(vertices, faces, torch.tensor(CAMERA.intrinsics), CAMERA.size)[0].numpy()
    points = joints.flatten(0, 1).numpy()
    surface_mm = Patch(true_mm, np.float32(CAMERA.intrinsics), np.zeros(3)).depth_at(points)
    is_visible = ((points[:, 2] > 0) & (np.abs(points[:, 2] - surface_mm) < _SKIN_MM)).reshape(-1, 21)
    return Staged(
        SENSOR.measure(true_mm, CAMERA, np.random.default_rng(keys)), joints.numpy(), is_left.numpy(), is_visible
    )
