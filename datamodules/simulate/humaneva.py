"""A shaded body that three calibrated cameras film, in the files of HumanEva-I."""

import json
from itertools import product
from pathlib import Path

import cv2
import ezc3d
import numpy as np
import torch
from scipy.io import savemat

from datamodules.multiview.humaneva_files import COLOUR_CAMERAS, FIRST_FRAME, GREY_CAMERAS, RANGES_NAME, SUBJECTS, Take
from datamodules.multiview.humaneva_mocap import Points
from datamodules.simulate.body import SHOULDER_OFFSETS_MM, body_mesh, camera_facing, joints_of, outfit, perform
from datamodules.simulate.output import simulated_folder
from datamodules.simulate.shading import backdrop, random_light, shaded
from handlab.geometry import distort, to_cameras
from handlab.geometry.lenses import rays_to
from handlab.progress import with_progress

_SIZE = (480, 640)
_LENS = torch.tensor([740.0, 738.0, 312.0, 243.0, -0.26, 0.1, -0.001, 0.001, 0.0], dtype=torch.float64)
# As in the real studio, the second and third cameras nearly face each other.
_PLACES_MM = np.array([[4300.0, 500.0, 1500.0], [300.0, -4200.0, 1450.0], [-1300.0, 4100.0, 1400.0]])
_VIDEO_STARTS = (3, 2, 4, 1, 1, 1, 1)  # each camera's frame at the motion capture's first
_MOCAP_PER_FRAME, _SECONDS_A_FRAME = 2, 0.17  # a time lapse, so that a short video has many poses
_GAP_FRAME = FIRST_FRAME + 1


def simulate_humaneva(root: Path, frames: int = 200, test_frames: int = 50, seed: int = 0) -> None:
    """Three subjects walk and jog, each for `frames` and `test_frames`. The third has .mat files in place of .c3d."""
    last_validated = FIRST_FRAME + test_frames
    takes = [Take(*names, last_validated, last_validated + frames) for names in product(SUBJECTS, ("Walking", "Jog"))]
    with simulated_folder(root, frames=frames, test_frames=test_frames, seed=seed) as folder:
        (folder / RANGES_NAME).write_text(json.dumps({take.name: take[2:] for take in takes}))
        for number, take in enumerate(with_progress(takes, f"Simulating {len(takes)} takes")):
            subject = SUBJECTS.index(take.subject)
            seconds = np.arange(take.last * _MOCAP_PER_FRAME) * _SECONDS_A_FRAME / _MOCAP_PER_FRAME
            points = perform(take.action, seconds, np.random.default_rng([seed, 2, number]), 0.96 + 0.04 * subject)
            _film(folder, take, joints_of(points)[::_MOCAP_PER_FRAME], np.random.default_rng([seed, 3, subject]))
            _write_mocap(folder, take, points)


def _place(folder: Path, name: str) -> Path:
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    return path


def _film(folder: Path, take: Take, joints: np.ndarray, rng: np.random.Generator) -> None:
    """`rng` must be the same for all of a subject's takes, since it sets up the studio."""
    colours = outfit(rng)
    meshes = [body_mesh(pose, colours) for pose in joints]
    for name, start in zip(COLOUR_CAMERAS + GREY_CAMERAS, _VIDEO_STARTS, strict=True):
        _place(folder, take.sync(name)).write_text(f"{start}\n1\n{_MOCAP_PER_FRAME:f}\n")
    for name, start, place in zip(COLOUR_CAMERAS, _VIDEO_STARTS, _PLACES_MM, strict=False):
        camera = camera_facing(place + rng.normal(0, 100, 3), np.array([0, 0, 850.0]))
        numbers = [*_LENS[:4].tolist(), 0, *_LENS[4:].tolist(), *camera[:, :3].ravel(), *camera[:, 3]]
        np.savetxt(_place(folder, take.calibration(name)), numbers, "%.6f")
        room, light = backdrop(_SIZE, rng), random_light(rng)
        video = cv2.VideoWriter(str(_place(folder, take.video(name))), cv2.VideoWriter.fourcc(*"XVID"), 60, _SIZE[::-1])
        for vertices, faces, paint in [meshes[0]] * (start - 1) + meshes:
            seen = to_cameras(vertices, torch.from_numpy(camera)[None])[:, 0]
            # The faces are small, so moving their corners as the lens does is as good as bending the picture.
            bent = torch.cat(
                [(distort(rays_to(seen), _LENS) - _LENS[2:4]) / _LENS[:2] * seen[:, 2:], seen[:, 2:]], dim=1
            )
            video.write(cv2.cvtColor(shaded(bent, faces, paint, _LENS[:4], room, light), cv2.COLOR_RGB2BGR))
        video.release()


def _write_mocap(folder: Path, take: Take, points: Points) -> None:
    offsets = "".join(f"${side}ShoulderOffset = {offset:g}\n" for side, offset in SHOULDER_OFFSETS_MM.items())
    _place(folder, take.mocap(f"{take.subject}.mp")).write_text(f"$Height = 1720\n{offsets}")
    moving = points.positions.copy()
    moving[(_GAP_FRAME - 1) * _MOCAP_PER_FRAME, points.column("LKNE")] = 0  # as in the real files, a marker is lost
    for name, positions in ((f"{take.action}_1", moving), ("Static", points.positions[:2])):
        suffix = ".mat" if take.subject == SUBJECTS[-1] else ".c3d"
        write_points(folder / take.mocap(name + suffix), points.names, positions)


def write_points(path: Path, names: list[str], positions: np.ndarray) -> None:
    if path.suffix == ".mat":
        group = {"name": "POINT", "Parameter": {"name": "LABELS", "data": np.array(names, object)}}
        savemat(path, {"Markers": positions, "ParameterGroup": group})
    else:
        capture = ezc3d.c3d()
        capture["parameters"]["POINT"]["RATE"]["value"] = [120]
        capture["parameters"]["POINT"]["LABELS"]["value"] = names
        capture["data"]["points"] = positions.T
        capture.write(str(path))
