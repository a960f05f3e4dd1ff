"""A hand near a time-of-flight camera, with all else cleared from the frames, as ICVL and MSRA were recorded."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.simulate.person import Person
from datamodules.simulate.sensor import Sensor
from handlab.geometry import depth_to_points, render_depth
from handlab.geometry.rng import Rng
from handlab.progress import with_progress
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth

TIME_OF_FLIGHT = Sensor(baseline_mm=0, step_mm=1, noise_mm=4, ragged_px=0.4, window_px=3, steepest_degrees=80)
_DISTANCE_MM, _WANDER = 380.0, 0.4
_KEPT_MM = 125.0  # around the middle of the hand
_FRAMES_AT_ONCE = 16


def close_range_frames(
    count: int, camera: Camera, keys: tuple[int, ...], hand_scale: float = 1.0
) -> Iterator[tuple[Depth, NDArray[np.float32]]]:
    """Each frame of a right hand, with its (21, 3) joints."""
    assert camera.size is not None
    person, intrinsics = Person(count, Rng(*keys)), torch.tensor(camera.intrinsics)
    usual_place = person.wrist_mm.mean(0) - torch.tensor([0, 70, 60])
    for rows in with_progress(torch.arange(count).split(_FRAMES_AT_ONCE), f"Simulating {count} frames"):
        vertices, faces, joints = person.perform(rows, torch.full((len(rows),), hand_scale), with_body=False)
        middle = joints.mean(1, keepdim=True)
        place = _WANDER * (middle - usual_place) + torch.tensor([0, 0, _DISTANCE_MM])
        depths = render_depth(vertices - middle + place, faces, intrinsics, camera.size)
        depths *= (depth_to_points(depths, intrinsics) - place[:, None]).norm(dim=-1) < _KEPT_MM * hand_scale
        for row, true_mm, labels in zip(rows.tolist(), depths.numpy(), (joints - middle + place).numpy(), strict=True):
            yield TIME_OF_FLIGHT.measure(true_mm, camera, np.random.default_rng([*keys, row])), labels


def label_line(first: str, values: NDArray[np.float32], separator: str = " ") -> str:
    return separator.join([first, *(f"{value:.3f}" for value in values.ravel())])
