"""`handlab data check`: what a dataset's folder holds, beside what it should."""

from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from datamodules.depth.base import DepthDataModule
from datamodules.multiview.humaneva import HumanEvaDataModule
from datamodules.rgb.base import ImageDataModule
from handlab.errors import InputError
from handlab.outputs.atomic import replacing
from handlab.outputs.ownership import require_replaceable
from handlab.training.recording_check import check_recording
from handlab.viz.keypoints import Picture, draw_keypoints
from handlab.viz.overlays import draw_overlay

Checkable = DepthDataModule | ImageDataModule | HumanEvaDataModule
_NAMES_SHOWN = 3
_PICTURES_A_ROW = 4
_SOFTWARE = "handlab data check"


def check_data(data: Checkable, picture: Path) -> None:
    """Print the counts, draw a few samples, and raise if anything is missing."""
    require_replaceable(picture, _is_ours)
    counts = data.inventory()
    check_recording(data)
    for what, found, expected, missing in counts:
        more = f" and {len(missing) - _NAMES_SHOWN} more" if len(missing) > _NAMES_SHOWN else ""
        absent = f"  missing {', '.join(missing[:_NAMES_SHOWN])}{more}" if missing else ""
        print(f"{what:<36}{found:>7}{'' if expected is None else f' of {expected}'}{absent}")

    if panels := _panels(data):
        panels += [np.zeros_like(panels[0])] * (-len(panels) % _PICTURES_A_ROW)
        rows = [np.hstack(panels[i : i + _PICTURES_A_ROW]) for i in range(0, len(panels), _PICTURES_A_ROW)]
        (signature := PngInfo()).add_text("Software", _SOFTWARE)
        with replacing(picture) as scratch:
            Image.fromarray(np.vstack(rows)).save(scratch, "png", pnginfo=signature)
        print(f"A few samples are drawn in {picture}")
    if short := [line.what for line in counts if line.expected not in (None, line.found)]:
        raise InputError(f"The dataset is incomplete: {'; '.join(short)}.")
    if not panels:
        raise InputError("Nothing usable was found. For depth frames, check --camera and --depth-scale.")


def default_picture(dataset: str) -> Path:
    """With a number after its name, where that name is another file's."""
    paths = (Path("runs", f"check-{dataset}{f'-{number}' if number > 1 else ''}.png") for number in count(1))
    return next(path for path in paths if not path.exists() or _is_ours(path))


def _is_ours(picture: Path) -> bool:
    try:
        with Image.open(picture) as image:
            return image.info.get("Software") == _SOFTWARE
    except OSError:
        return False


def _panels(data: Checkable) -> list[Picture]:
    if not isinstance(data, DepthDataModule):
        return [draw_keypoints(pixels, joints, data.skeleton, labelled) for pixels, joints, labelled in data.examples()]
    return [
        draw_overlay(depth, camera.intrinsics, joints, skeleton) for depth, camera, joints, skeleton in data.examples()
    ]
