"""People making the 14 gestures in both manners, in SHREC's format and in DHG's."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import roma
import torch
import torch.nn.functional as F
from torch import Tensor

from datamodules.gestures import files
from datamodules.gestures.files import CAMERA, DHG_LAYOUT, SHREC_LAYOUT, Layout, Trial
from datamodules.simulate.close_range import TIME_OF_FLIGHT
from datamodules.simulate.output import simulated_folder, write_png
from datamodules.simulate.person import stranger_hand
from handlab.geometry import render_depth
from handlab.geometry.rng import Rng
from handlab.gestures import GESTURES, NAMES
from handlab.hand import HandMesh, HandModel
from handlab.hand.synthesis.poses import angles_to_rotations
from handlab.hand.synthesis.sampler import PALM_TO_CAMERA
from handlab.progress import with_progress
from handlab.skeletons import SHREC22

_STREAM = 6
_SHREC_SUBJECTS = {2: False, 1: True, 3: False, 4: False, 5: True, 9: False}  # whether each is a test subject
_DHG_SUBJECTS = dict.fromkeys(range(1, 5), False)
_SHORTEST, _LONGEST, _IDLE_FRAMES = 6, 12, 1
_TRACKER_NOISE_MM = 2.0
_REACH_MM, _DISTANCE_MM, _FIST_DEGREES = 70.0, 480.0, (70, 90, 50)
_CLOSURE, _ROLL = 3, 4
# Each gesture's key moments: right, down and away in the picture, then how closed the hand is, then its roll.
_KEYS: dict[str, Sequence[Sequence[float]]] = {
    "Grab": [(0, 0, -0.5, 0, 0), (0, 0, 0.5, 1, 0)],
    "Tap": [(0, 0, 0, 0, 0), (0, 0, -1, 0.2, 0), (0, 0, 0, 0, 0)],
    "Expand": [(0, 0, 0, 0.6, 0), (0, 0, 0, 0, 0)],
    "Pinch": [(0, 0, 0, 0, 0), (0, 0, 0, 0.6, 0)],
    "Rotation CW": [(0, 0, 0, 0.2, -0.6), (0, 0, 0, 0.2, 0.6)],
    "Rotation CCW": [(0, 0, 0, 0.2, 0.6), (0, 0, 0, 0.2, -0.6)],
    "Swipe Right": [(-1, 0), (1, 0)],
    "Swipe Left": [(1, 0), (-1, 0)],
    "Swipe Up": [(0, 1), (0, -1)],
    "Swipe Down": [(0, -1), (0, 1)],
    "Swipe X": [(-1, -1), (1, 1), (1, -1), (-1, 1)],
    "Swipe +": [(0, -1), (0, 1), (-1, 0), (1, 0)],
    "Swipe V": [(-1, -1), (0, 1), (1, -1)],
    "Shake": [(-0.5, 0), (0.5, 0), (-0.5, 0), (0.5, 0)],
}


def simulate_shrec(root: Path, frames: int = 1500, seed: int = 0) -> None:
    """Share about `frames` among six subjects, each of whom makes at least one gesture."""
    _simulate(SHREC_LAYOUT, root, _SHREC_SUBJECTS, frames, seed)


def simulate_dhg(root: Path, frames: int = 1200, seed: int = 0) -> None:
    """Likewise among the first four of DHG's subjects, with idle frames for the trimming list to cut."""
    _simulate(DHG_LAYOUT, root, _DHG_SUBJECTS, frames, seed)


def _simulate(layout: Layout, root: Path, subjects: dict[int, bool], frames: int, seed: int) -> None:
    hand, idle, trials = HandModel(stranger_hand()), _IDLE_FRAMES * (layout is DHG_LAYOUT), []
    each = max(round(frames / len(subjects) / ((_SHORTEST + _LONGEST) / 2 + 2 * idle)), 1)
    performances = [(subject, number) for subject in subjects for number in range(each)]
    with simulated_folder(root, dataset=layout.dataset.name, frames=frames, seed=seed) as folder:
        for subject, number in with_progress(performances, f"Simulating {len(performances)} gestures"):
            keys = (seed, _STREAM, subject, number)
            (attempt, label), rng = divmod(number, len(NAMES[28])), Rng(*keys)
            rows = range(idle, idle + _SHORTEST + int(rng.integers(_LONGEST - _SHORTEST + 1)))
            trials.append(trial := Trial(label // 2 + 1, label % 2 + 1, subject, attempt + 1, rows, subjects[subject]))
            vertices, joints = _perform(hand, trial, F.pad(torch.linspace(0, 1, len(rows)), (idle, idle)), rng)
            tracked_mm = SHREC22.from_hand21() @ (joints + rng.normal(_TRACKER_NOISE_MM, *joints.shape)).numpy()
            files.write_skeletons(layout, folder / trial.folder, files.from_depth_camera(tracked_mm))
            assert CAMERA.size is not None
            depths = render_depth(vertices, hand.faces.flip(1), torch.tensor(CAMERA.intrinsics), CAMERA.size)
            paths = files.depth_paths(layout, folder, trial._replace(rows=range(len(depths))))
            for row, (path, true_mm) in enumerate(zip(paths, depths.numpy(), strict=True)):
                write_png(path, TIME_OF_FLIGHT.measure(true_mm, CAMERA, np.random.default_rng([*keys, row])))
        files.write_trials(layout, folder, trials)


@torch.no_grad()
def _perform(hand: HandModel, trial: Trial, phases: Tensor, rng: Rng) -> HandMesh:
    """The hand at (T,) shares of the gesture, as a mirror shows it."""
    keys = torch.tensor(_KEYS[GESTURES[trial.gesture - 1]], dtype=torch.float32)
    keys = F.pad(keys, (0, _ROLL + 1 - keys.shape[1]))
    keys, place = keys + rng.normal(0.06, *keys.shape), phases * (len(keys) - 1)
    earlier = place.long().clamp_max(len(keys) - 2)
    moments = keys[earlier].lerp(keys[earlier + 1], (place - earlier)[:, None])

    closure = moments[:, _CLOSURE, None].clamp(0, 1).repeat(1, 5) * torch.tensor([0.4, 1, 1, 1, 1])
    if trial.finger == 1:
        closure[:, 2:] = 1
    degrees = F.pad((closure[..., None] * torch.tensor(_FIST_DEGREES))[..., None], (2, 0))
    wrist = roma.rotvec_to_rotmat(rng.normal(0.15, 3)) @ torch.tensor(PALM_TO_CAMERA)
    wrists = roma.euler_to_rotmat("z", -moments[:, _ROLL, None]) @ wrist
    mesh = hand.skin(torch.cat([wrists[:, None], angles_to_rotations(hand, degrees)], dim=1))
    path = _REACH_MM * moments[:, None, :3] + torch.tensor([0, 70, _DISTANCE_MM]) + rng.normal(20, 3)
    return HandMesh(*(points * torch.tensor([-1, 1, 1]) + path for points in mesh))
