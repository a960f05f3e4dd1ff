"""A labelled recording in the format of BigHand's HANDS 2017 part."""

from pathlib import Path

import numpy as np

from datamodules.depth.bighand import CAMERA, LABELS_NAME, TO_HAND21
from datamodules.simulate.close_range import close_range_frames, label_line
from datamodules.simulate.output import simulated_folder, write_png

_STREAM = 5


def simulate_bighand(root: Path, frames: int = 2000, seed: int = 0) -> None:
    with simulated_folder(root, dataset="bighand", frames=frames, seed=seed) as folder:
        lines = []
        for row, (depth_mm, joints) in enumerate(close_range_frames(frames, CAMERA, (seed, _STREAM)), start=1):
            write_png(folder / "training" / "images" / (name := f"image_D{row:08d}.png"), depth_mm)
            lines.append(label_line(name, joints[np.argsort(TO_HAND21)], "\t") + "\t\n")
        (folder / "training" / LABELS_NAME).write_text("".join(lines))
