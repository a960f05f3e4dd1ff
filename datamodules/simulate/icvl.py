"""A labelled recording in ICVL's format, with its rotated copies and its gaps."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from datamodules.depth.icvl import BACKGROUND_MM, CAMERA, TEST_LISTS
from datamodules.simulate.close_range import close_range_frames, label_line
from datamodules.simulate.output import simulated_folder, write_png
from handlab.geometry import project
from handlab.sensing.depth import Depth
from handlab.skeletons import ICVL16

_STREAM = 3
_SEQUENCE = "201403121135"
_COPIES = {"45": 45.0, "-112-5": -112.5}
_COPIED_FRAMES = 8
_GAP_EVERY = 200


def simulate_icvl(root: Path, frames: int = 2000, test_frames: int = 300, seed: int = 0, merged: bool = False) -> None:
    """Write the original layout, or with `merged` the one that DeepPrior++ and DSF expect."""
    with simulated_folder(root, dataset="icvl", train=frames, test=test_frames, seed=seed) as folder:
        training, testing = (folder, folder) if merged else (folder / "Training", folder / "Testing")
        lines = []
        for row, (depth_mm, joints_uvd) in enumerate(_left_hand_frames(frames, (seed, _STREAM, 0))):
            name = f"{_SEQUENCE}/image_{row:04d}.png"
            lines.append(_write(training, name, depth_mm, joints_uvd))
            if row % _GAP_EVERY == 1:
                lines.append(label_line(f"{_SEQUENCE}/image_{frames + row:04d}.png", joints_uvd))
            for angle, degrees in _COPIES.items() if row < _COPIED_FRAMES else ():
                lines.append(_write(training, f"{angle}/{name}", *_turned(depth_mm, joints_uvd, degrees)))
        (training / ("train.txt" if merged else "labels.txt")).write_text("".join(f"{line}\n" for line in lines))

        for number, name in enumerate(TEST_LISTS, start=1):
            sequence = _left_hand_frames(max((test_frames + 2 - number) // 2, 1), (seed, _STREAM, number))
            lines = [_write(testing, f"{Path(name).stem}/image_{row:04d}.png", *f) for row, f in enumerate(sequence)]
            (testing / name).write_bytes("".join(f"{line} \r\r\n" for line in lines).encode())


def _left_hand_frames(count: int, keys: tuple[int, ...]) -> Iterator[tuple[Depth, NDArray[np.float32]]]:
    for depth_mm, joints in close_range_frames(count, CAMERA.mirrored(320), keys, hand_scale=0.9):
        labels = torch.from_numpy(ICVL16.from_hand21() @ joints) * torch.tensor([-1, 1, 1])
        yield depth_mm[:, ::-1].copy(), project(labels, torch.tensor(CAMERA.intrinsics)).numpy()


def _turned(depth_mm: Depth, joints_uvd: NDArray[np.float32], degrees: float) -> tuple[Depth, NDArray[np.float32]]:
    turn = cv2.getRotationMatrix2D((CAMERA.cx, CAMERA.cy), degrees, 1)
    turned_uvd = np.column_stack([joints_uvd[:, :2] @ turn[:, :2].T + turn[:, 2], joints_uvd[:, 2]])
    turned_mm = cv2.warpAffine(depth_mm, turn, depth_mm.shape[::-1], flags=cv2.INTER_NEAREST)
    return turned_mm.astype(np.float32), turned_uvd


def _write(folder: Path, name: str, depth_mm: Depth, joints_uvd: NDArray[np.float32]) -> str:
    write_png(folder / "Depth" / name, np.where(depth_mm > 0, depth_mm, BACKGROUND_MM))
    return label_line(name, joints_uvd)
