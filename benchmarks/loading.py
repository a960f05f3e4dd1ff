"""Training crops from the cache against crops from each PNG, and the memory that building a cache takes."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import torch
from scipy.io import loadmat, savemat

from benchmarks.timing import Ratio, median_seconds, peak_memory_mb
from datamodules import NYUDataModule
from datamodules.depth import nyu
from datamodules.simulate.nyu import simulate_nyu
from handlab.geometry.rng import Rng
from handlab.methods.augmentation import CropAugmentation
from handlab.training.hardware import reuse_freed_memory

_FRAMES, _BATCH, _SIZE, _CUBE_MM = 128, 32, 128, 250.0
_SMALL_CACHE = 512


def measure() -> Iterator[Ratio]:
    reuse_freed_memory()  # as `handlab fit` does
    with TemporaryDirectory() as folder:
        os.environ["HANDLAB_CACHE"] = folder
        simulate_nyu(root := Path(folder, "nyu"), frames=_FRAMES, test_frames=1)
        data = NYUDataModule(str(root), batch_size=_BATCH)
        loader, centres = data.train_dataloader(), data.parts("train")[0].cache.centres_xyz_mm
        paths, random = sorted(root.glob("train/*.png")), np.random.default_rng(0)

        def from_cache() -> None:
            for batch in loader:
                CropAugmentation().crops(batch, _SIZE, False, Rng(0))

        def from_pngs() -> None:
            for rows in random.permutation(_FRAMES).reshape(-1, _BATCH):
                torch.from_numpy(np.stack([_crop_from_png(paths[row], centres[row], random) for row in rows]))

        ours, theirs = (1000 * seconds / _FRAMES for seconds in median_seconds(from_cache, from_pngs, repeats=9))
        baseline = f"OpenCV, decoding and cropping each PNG ({theirs:.2f} ms a frame against {ours:.3f})"
        yield Ratio(f"Cached, augmented {_SIZE} x {_SIZE} crops", theirs / ours, "at least 10", baseline)

        small, large = (_building_mb(root, Path(folder, str(n)), n) for n in (_SMALL_CACHE, 10 * _SMALL_CACHE))
        name = f"Peak memory to cache {10 * _SMALL_CACHE:,} frames"
        yield Ratio(name, large / small, "about 1", f"{_SMALL_CACHE} frames ({large:.0f} MB against {small:.0f})")


def _crop_from_png(path: Path, centre: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The quickest plain way: one warp does the cropping, scaling and turning, and only the crop is unpacked."""
    fx, fy, cx, cy = nyu.CAMERA.intrinsics
    x, y, z = centre + random.uniform(-10, 10, 3)
    middle = (x / z * fx + cx, y / z * fy + cy)
    warp = cv2.getRotationMatrix2D(middle, random.uniform(-180, 180), _SIZE * z / (_CUBE_MM * fx))
    warp[:, 2] += (_SIZE - 1) / 2 - np.array(middle)
    packed = cv2.warpAffine(cv2.imread(str(path)), warp, (_SIZE, _SIZE), flags=cv2.INTER_NEAREST)
    depth_mm = packed[..., 1] * np.float32(256) + packed[..., 0]
    return np.where(depth_mm > 0, np.clip((depth_mm - np.float32(z)) / (_CUBE_MM / 2), -1, 1), 1)


def _building_mb(source: Path, root: Path, frames: int) -> float:
    """In a new process, for a dataset of that many links to the source's frames."""
    (root / "train").mkdir(parents=True)
    rows = np.arange(frames) % _FRAMES
    for row, original in enumerate(rows):
        (root / "train" / nyu.frame_name(0, row)).hardlink_to(source / "train" / nyu.frame_name(0, original))
    joints = loadmat(source / "train" / nyu.LABELS_NAME)["joint_xyz"]
    savemat(root / "train" / nyu.LABELS_NAME, {"joint_xyz": joints[:, rows]})
    script = "import sys, datamodules; datamodules.NYUDataModule(sys.argv[1]).parts('train')"
    return peak_memory_mb(sys.executable, "-c", script, str(root))
