"""Nine labelled subjects in MSRA's format."""

from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from datamodules.depth.msra import CAMERA, GESTURES, HEIGHT, STORED_AXES, SUBJECT_SCALES, WIDTH, frame_name
from datamodules.simulate.close_range import close_range_frames
from datamodules.simulate.output import simulated_folder
from handlab.sensing.depth import Depth
from handlab.skeletons import MSRA21

_STREAM = 4
_LARGEST_HAND = 0.9


def simulate_msra(root: Path, frames: int = 2295, seed: int = 0) -> None:
    """Share about `frames` among the subjects' gesture folders, each of which gets at least one."""
    per_gesture = max(round(frames / len(SUBJECT_SCALES) / len(GESTURES)), 1)
    with simulated_folder(root, dataset="msra", frames=frames, seed=seed) as folder:
        for subject, scale in enumerate(SUBJECT_SCALES):
            keys, size = (seed, _STREAM, subject), _LARGEST_HAND * scale
            recording = close_range_frames(per_gesture * len(GESTURES), CAMERA, keys, size)
            for gesture in GESTURES:
                (place := folder / f"P{subject}" / gesture).mkdir(parents=True)
                labels = []
                for row, (depth_mm, joints) in enumerate(islice(recording, per_gesture)):
                    _write_box(place / frame_name(row), depth_mm)
                    labels.append((MSRA21.from_hand21() @ joints * STORED_AXES).ravel())
                np.savetxt(place / "joint.txt", labels, "%.6g", header=str(len(labels)), comments="")


def _write_box(path: Path, depth_mm: Depth) -> None:
    left, top, width, height = cv2.boundingRect((depth_mm > 0).astype(np.uint8))
    header = np.array([WIDTH, HEIGHT, left, top, left + width, top + height], "<i4")
    path.write_bytes(header.tobytes() + depth_mm[top : top + height, left : left + width].astype("<f4").tobytes())
