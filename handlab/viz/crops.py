"""Normalised depth crops, and the differences between them, as pictures."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib import colormaps
from PIL import Image
from torch import Tensor

from handlab.outputs.atomic import replacing
from handlab.viz.keypoints import Picture
from handlab.viz.overlays import depth_picture

_PANEL = 128
COLUMNS = 8


def crop_row(crops: Tensor) -> Picture:
    """The first few of (B, S, S) crops, side by side."""
    return _row([depth_picture(crop) for crop in crops[:COLUMNS].detach().float().cpu()])


def difference_row(differences_mm: Tensor, limit_mm: float) -> Picture:
    """Blue is nearer and red is farther, at full strength from `limit_mm`."""
    shares = (differences_mm[:COLUMNS].detach().float().cpu() / limit_mm + 1) / 2
    return _row(list(colormaps["RdBu_r"](shares.clamp(0, 1).numpy(), bytes=True)[..., :3]))


def labelled_rows(rows: dict[str, Picture]) -> Picture:
    strips = []
    for label, row in rows.items():
        heading = np.full((20, row.shape[1], 3), 255, np.uint8)
        strips += [cv2.putText(heading, label, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA), row]
    return np.vstack(strips)


def save_picture(picture: Picture, path: Path) -> None:
    with replacing(path) as scratch:
        Image.fromarray(picture).save(scratch, quality=88)


def _row(panels: Sequence[Picture]) -> Picture:
    row = np.hstack([cv2.resize(panel, (_PANEL, _PANEL), interpolation=cv2.INTER_NEAREST) for panel in panels])
    return np.pad(row, ((0, 0), (0, COLUMNS * _PANEL - row.shape[1]), (0, 0)), constant_values=255)
