"""A folder of 16-bit frames from any camera, like one that a user would record."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from datamodules.simulate.output import simulated_folder, write_png
from datamodules.simulate.person import Person
from datamodules.simulate.sensor import Sensor
from handlab.geometry import render_depth
from handlab.geometry.rng import Rng
from handlab.progress import with_progress
from handlab.sensing.cameras import PRESETS, Camera

_FRAMES_AT_ONCE = 16
_STREAM = 2  # NYU's two splits use 0 and 1


def simulate_recording(
    root: Path,
    frames: int = 300,
    camera: Camera = PRESETS["kinect2"],
    sensor: Sensor = Sensor(),
    seed: int = 0,
) -> Tensor:
    """Write the frames, and return their (N, 21, 3) joints, which are not written."""
    assert camera.size is not None
    person, joints = Person(frames, Rng(seed, _STREAM)), torch.empty(frames, 21, 3)
    with simulated_folder(root, dataset="depth-folder", frames=frames, camera=camera.intrinsics, seed=seed) as folder:
        for rows in with_progress(torch.arange(frames).split(_FRAMES_AT_ONCE), f"Simulating {frames} frames"):
            vertices, faces, joints[rows] = person.perform(rows, torch.ones(len(rows)))
            depths = render_depth(vertices, faces, torch.tensor(camera.intrinsics), camera.size).numpy()
            for row, true_mm in zip(rows.tolist(), depths, strict=True):
                depth_mm = sensor.measure(true_mm, camera, np.random.default_rng([seed, _STREAM, row]))
                write_png(folder / f"{row:06d}.png", depth_mm)
    return joints
