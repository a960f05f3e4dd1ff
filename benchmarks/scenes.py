"""Labelled frames from the frozen simulated sensor, for scoring the whole estimator."""

from collections.abc import Iterator

import numpy as np
import roma
import torch

from datamodules.depth.nyu import CAMERA
from datamodules.simulate.person import Person
from datamodules.simulate.sensor import Sensor
from handlab.geometry import render_depth
from handlab.geometry.rng import Rng

TEST_SEED = 100  # settings were chosen on other seeds
_PIVOT_MM = torch.tensor([-90.0, 0.0, 760.0])
_ARM_HIDES_HAND_COSINE = 0.85
Scene = tuple[np.ndarray, np.ndarray]


def sequence(count: int, seed: int, degrees: float = 0.0) -> Iterator[Scene]:
    """A person's moving hand, from a camera this far round from the front."""
    person, turn = Person(count, Rng(seed, 0)), roma.euler_to_rotmat("y", [degrees], degrees=True)
    for row in range(count):
        vertices, faces, joints = person.perform(torch.tensor([row]), torch.ones(1))
        yield _seen(
            (vertices - _PIVOT_MM) @ turn.T + _PIVOT_MM, faces, (joints - _PIVOT_MM) @ turn.T + _PIVOT_MM, seed, row
        )


def from_anywhere(count: int, seed: int) -> Iterator[Scene]:
    """Unrelated frames of a hand and forearm, turned at random, but never seen down the arm from the elbow."""
    person, rng = Person(5 * count, Rng(seed, 1)), Rng(seed, 2)
    for row in range(count):
        vertices, faces, joints = person.perform(torch.tensor([5 * row + 2]), torch.ones(1), with_body=False)
        middle = joints.mean(1, keepdim=True)
        to_elbow = torch.nn.functional.normalize(vertices[0, -1] - joints[0, 0], dim=0)
        turns = roma.unitquat_to_rotmat(roma.quat_normalize(rng.normal(1, 8, 4)))
        turn = turns[-(turns @ to_elbow)[:, 2] < _ARM_HIDES_HAND_COSINE][0]
        place = torch.tensor([0, 0, 780.0]) + rng.uniform(-80, 80, 3)
        yield _seen((vertices - middle) @ turn.T + place, faces, (joints - middle) @ turn.T + place, seed, row)


def _seen(vertices: torch.Tensor, faces: torch.Tensor, joints: torch.Tensor, *keys: int) -> Scene:
    true_mm = render_depth(vertices, faces, torch.tensor(CAMERA.intrinsics), CAMERA.size)[0].numpy()
    return Sensor().measure(true_mm, CAMERA, np.random.default_rng(keys)).astype(np.uint16), joints[0].numpy()
