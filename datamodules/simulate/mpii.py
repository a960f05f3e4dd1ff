"""Shaded bodies in the formats of MPII Human Pose."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from scipy.io import savemat

from datamodules.rgb.mpii import HEAD_PX, HEIGHT_PX, LOWER_PX, MAT_NAME
from datamodules.simulate.body import body_mesh, camera_facing, joints_of, outfit, perform
from datamodules.simulate.output import simulated_folder
from datamodules.simulate.shading import backdrop, random_light, shaded
from handlab.geometry import project, to_cameras
from handlab.progress import with_progress
from handlab.skeletons import BODY15, MPII16

_SIZE, _INTRINSICS = (240, 320), torch.tensor([380.0, 380.0, 159.5, 119.5], dtype=torch.float64)
_UNLABELLED_SHARE = 0.03


def simulate_mpii(root: Path, frames: int = 4000, test_frames: int = 300, seed: int = 0) -> None:
    """It writes both the original MATLAB file and the common JSON lists."""
    rng, count = np.random.default_rng([seed, 1]), frames + test_frames
    gaits = [
        joints_of(perform(action, 0.61 * np.arange(count, dtype=np.float64), rng, freedom=1.3))
        for action in ("Walking", "Jog")
    ]
    with simulated_folder(root, frames=frames, test_frames=test_frames, seed=seed) as folder:
        for name in ("images", "annot"):
            (folder / name).mkdir()
        people = [
            _photograph(folder / "images" / f"{number:09d}.jpg", gaits[number % 2][number], rng)
            for number in with_progress(range(count), f"Simulating {count} photos")
        ]
        (folder / "annot/train.json").write_text(json.dumps(people[:frames]))
        (folder / "annot/valid.json").write_text(json.dumps(people[frames:]))
        entries = np.array([({"name": p["image"]}, _annorect(p)) for p in people], [("image", "O"), ("annorect", "O")])
        savemat(folder / MAT_NAME, {"RELEASE": {"annolist": entries, "img_train": np.ones(count, np.uint8)}})


def _photograph(path: Path, joints: np.ndarray, rng: np.random.Generator) -> dict[str, Any]:
    bearing, distance = rng.uniform(0, 2 * np.pi), rng.uniform(3400, 5000)
    place = joints[0] + [distance * np.cos(bearing), distance * np.sin(bearing), rng.uniform(-300, 1100)]
    camera = torch.from_numpy(camera_facing(place, joints[0] + rng.normal(0, 60, 3)))[None]
    vertices, faces, colours = body_mesh(joints, outfit(rng))
    seen = to_cameras(vertices, camera)[:, 0]
    Image.fromarray(shaded(seen, faces, colours, _INTRINSICS, backdrop(_SIZE, rng), random_light(rng))).save(
        path, quality=90
    )

    at = dict(zip(BODY15.joints, joints, strict=True)) | {"upper_neck": 0.7 * joints[1] + 0.3 * joints[-1]}
    ordered = to_cameras(torch.from_numpy(np.array([at[joint] for joint in MPII16.joints])), camera)[:, 0]
    joints_uv = project(ordered, _INTRINSICS)[:, :2].numpy().round(2) + 1
    low, high, labelled = joints_uv.min(0), joints_uv.max(0), rng.random(len(joints_uv)) > _UNLABELLED_SHARE
    scale = 1.05 * (high - low).max() / HEIGHT_PX
    return {
        "image": path.name,
        "center": ((low + high) / 2 - [0, LOWER_PX * scale]).tolist(),
        "scale": scale,
        "joints": np.where(labelled[:, None], joints_uv, -1).tolist(),
        "joints_vis": labelled.astype(int).tolist(),
    }


def _annorect(person: dict[str, Any]) -> dict[str, Any]:
    points = [(joint, x, y, 1) for joint, (x, y) in enumerate(person["joints"]) if person["joints_vis"][joint]]
    side = HEAD_PX * person["scale"] / 0.6 / np.sqrt(2)
    (x, y), fields = person["center"], [(name, "O") for name in ("id", "x", "y", "is_visible")]
    head = {"x1": x, "y1": y, "x2": x + side, "y2": y + side}  # only its size is ever used
    return head | {
        "scale": person["scale"],
        "objpos": {"x": x, "y": y},
        "annopoints": {"point": np.array(points[::-1], fields)},
    }
