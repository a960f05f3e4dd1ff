"""`handlab data check`: what a dataset's folder holds, beside what it should."""

from pathlib import Path

import numpy as np
from PIL import Image

from datamodules.depth import DepthDataModule
from handlab.errors import InputError
from handlab.files import replacing
from handlab.viz.overlays import draw_overlay

_NAMES_SHOWN = 3
_PICTURES_A_ROW = 4


def check_data(data: DepthDataModule, picture: Path) -> None:
    """Print the counts, draw a few samples, and raise if anything is missing."""
    counts = data.inventory()
    for what, found, expected, missing in counts:
        more = f" and {len(missing) - _NAMES_SHOWN} more" if len(missing) > _NAMES_SHOWN else ""
        absent = f"  missing {', '.join(missing[:_NAMES_SHOWN])}{more}" if missing else ""
        print(f"{what:<36}{found:>7}{'' if expected is None else f' of {expected}'}{absent}")

    panels = [
        draw_overlay(depth_mm, camera.intrinsics, joints_xyz_mm, skeleton)
        for depth_mm, camera, joints_xyz_mm, skeleton in data.examples()
    ]
    if panels:
        panels += [np.zeros_like(panels[0])] * (-len(panels) % _PICTURES_A_ROW)
        rows = [np.hstack(panels[i : i + _PICTURES_A_ROW]) for i in range(0, len(panels), _PICTURES_A_ROW)]
        with replacing(picture) as scratch:
            Image.fromarray(np.vstack(rows)).save(scratch, "png")
        print(f"A few samples are drawn in {picture}")
    if short := [count.what for count in counts if count.expected not in (None, count.found)]:
        raise InputError(f"The dataset is incomplete: {'; '.join(short)}.")
    if not panels:
        raise InputError("No hand was found in the frames that were tried. Check --camera and --depth-scale.")
