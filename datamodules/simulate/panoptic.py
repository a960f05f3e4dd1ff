"""Shaded hands in the format of CMU Panoptic Hand."""

import json
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from datamodules.rgb.panoptic import ORIGINAL_NAME
from datamodules.simulate.output import simulated_folder
from datamodules.simulate.person import FRAMES_PER_KEY, Person
from datamodules.simulate.shading import backdrop, random_light, shaded, skin_colour
from handlab.geometry import project
from handlab.geometry.rng import Rng
from handlab.progress import with_progress

_SIZE, _INTRINSICS = (270, 480), torch.tensor([420.0, 420.0, 280.0, 130.0])


def simulate_panoptic(root: Path, frames: int = 1000, seed: int = 0) -> None:
    """`frames` photos in all, at a quarter of the studio's resolution."""
    person, rng, records = Person(frames * FRAMES_PER_KEY, Rng(seed)), np.random.default_rng(seed), []
    with simulated_folder(root, frames=frames, seed=seed) as folder:
        (folder / "imgs").mkdir()
        for number in with_progress(range(frames), f"Simulating {frames} photos"):
            vertices, faces, joints = person.perform(torch.tensor([number * FRAMES_PER_KEY]), torch.ones(1))
            is_hand = np.arange(len(faces))[:, None] < len(person.hand.faces)
            colours = np.where(is_hand, skin_colour(rng), rng.uniform(30, 230, 3))
            photo = shaded(vertices[0], faces, colours, _INTRINSICS, backdrop(_SIZE, rng), random_light(rng))
            Image.fromarray(photo).save(folder / (name := f"imgs/{number:08d}.jpg"), quality=90)
            joints_uv = project(joints[0], _INTRINSICS)[:, :2].double().round(decimals=3)
            records.append(
                {
                    "img_paths": name,
                    "img_width": float(_SIZE[1]),
                    "img_height": float(_SIZE[0]),
                    "objpos": joints_uv.mean(0).tolist(),
                    "joint_self": [[u, v, 1.0] for u, v in joints_uv.tolist()],
                }
            )
        (folder / ORIGINAL_NAME).write_text(json.dumps({"root": records}))
