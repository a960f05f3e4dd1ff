"""An HDF5 cache of the pixels around each hand.

It holds the sensor's own pixels, not resampled crops, so one cache serves every crop size and augmentation.
"""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from datamodules.catalogue import cache_folder, fingerprint
from handlab.methods.detector.inference import packaged_detector
from handlab.methods.weight_files import PACKAGED_DETECTOR
from handlab.outputs.atomic import replacing
from handlab.progress import with_progress
from handlab.sensing.cameras import Camera
from handlab.sensing.centres import centre_of_mass
from handlab.sensing.depth import Depth
from handlab.sensing.patches import Patch, cut_patch

_VERSION = 3  # raise it when the same inputs should give another cache
_REACH = 0.68  # of the cube's side, from its centre: room for augmentation to grow and shift the cube
_FRAMES_AT_ONCE = 64
_PIXELS_A_CHUNK = 1 << 17
_STEPS_PER_MM = 8  # keeps the fractions of float depth, and 8 m still fits 16 bits


def find_hand(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """The detector's centre, or None where it sees no hand."""
    segment = packaged_detector().likeliest_right_hand(depth_mm, camera, least_confidence=0.5)
    return None if segment is None else segment.centre_xyz_mm


def guess_hand(depth_mm: Depth, camera: Camera) -> NDArray[np.float32] | None:
    """For a benchmark, whose every frame has a hand. Leaving the hard frames out would flatter a score."""
    segment = packaged_detector().likeliest_right_hand(depth_mm, camera, least_confidence=0)
    return centre_of_mass(depth_mm, camera) if segment is None else segment.centre_xyz_mm


@dataclass(frozen=True)
class FrameSet:
    """Frames to cache.

    Attributes:
        name: Tells this set from any other: its folder, and every setting that affects `read`.
        paths: None for a frame that the dataset lacks.
        read: The frame of a row, in which the hand looks like a right hand, and its camera; None to leave it out.
        cubes_mm: (N,).
        centres_xyz_mm: (N, 3) with NaN for frames to leave out, or None to find each hand.
        find: What finds them.
        reader: Whatever else `read` depends on. When it changes, the cache is built again in its place.
        isolates: Keep only the hand and its forearm, as `handlab predict` does.
    """

    name: str
    paths: Sequence[Path | None]
    read: Callable[[int], tuple[Depth, Camera] | None]
    cubes_mm: NDArray[np.float32]
    centres_xyz_mm: NDArray[np.float32] | None = None
    find: Callable[[Depth, Camera], NDArray[np.float32] | None] = guess_hand
    reader: str = ""
    isolates: bool = False


class PatchCache:
    """Opens a set's cache, first building it if it is missing or its inputs have changed.

    Attributes:
        centres_xyz_mm: (N, 3), NaN for the frames that were left out.
    """

    def __init__(self, frames: FrameSet) -> None:
        self.path = cache_folder() / f"patches-{hashlib.sha256(os.fsencode(frames.name)).hexdigest()[:20]}.h5"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        stamp = _stamp(frames)
        with FileLock(self.path.with_suffix(".lock")):
            if _stamp_on(self.path) != stamp:
                with replacing(self.path) as scratch, h5py.File(scratch, "w") as file:
                    _fill(file, frames)
                    file.attrs.update(stamp=stamp, name=ascii(frames.name))
            with h5py.File(self.path) as file:
                self.centres_xyz_mm, self._intrinsics = file["centres"][:], file["intrinsics"][:]
                self._widths, self._starts = file["widths"][:].tolist(), file["starts"][:].tolist()
        self._pixels: dict[int, h5py.Dataset] = {}

    def __getitem__(self, frame: int) -> Patch:
        if os.getpid() not in self._pixels:  # an HDF5 handle must not cross a fork
            self._pixels[os.getpid()] = h5py.File(self.path, rdcc_nbytes=0)["pixels"]
        start, end = self._starts[frame : frame + 2]
        steps = self._pixels[os.getpid()][start:end].reshape(-1, self._widths[frame])
        return Patch(steps * np.float32(1 / _STEPS_PER_MM), self._intrinsics[frame], self.centres_xyz_mm[frame])

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_pixels": {}}


def _stamp(frames: FrameSet) -> str:
    centres = b"" if frames.centres_xyz_mm is None else frames.centres_xyz_mm.tobytes()
    centres += PACKAGED_DETECTOR.read_bytes() if frames.isolates or not centres else b""
    lacking = [frame for frame, path in enumerate(frames.paths) if path is None]
    files = fingerprint(filter(None, frames.paths)) + "".join(map("-{}".format, lacking))
    settings = centres + frames.cubes_mm.tobytes() + os.fsencode(frames.reader)
    return f"{_VERSION}:{files}:{hashlib.sha256(settings).hexdigest()}"


def _stamp_on(path: Path) -> str | None:
    try:
        with h5py.File(path) as file:
            return file.attrs.get("stamp")
    except OSError:
        return None


def _fill(file: h5py.File, frames: FrameSet) -> None:
    count = len(frames.paths)
    # One run of pixels, since h5py reads a slice of that several times as fast as a row of its own length.
    pixels = file.create_dataset("pixels", (0,), np.uint16, maxshape=(None,), chunks=(_PIXELS_A_CHUNK,))
    centres, intrinsics = np.full((count, 3), np.nan, np.float32), np.zeros((count, 4), np.float32)
    widths, sizes = np.ones(count, np.int32), np.zeros(count + 1, np.int64)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
        for start in with_progress(range(0, count, _FRAMES_AT_ONCE), f"Caching {count} frames"):
            numbers = range(start, min(start + _FRAMES_AT_ONCE, count))
            for frame, patch in zip(numbers, pool.map(lambda n: _patch_of(frames, n), numbers), strict=True):
                if patch is not None:
                    sizes[frame + 1] = size = patch.depth_mm.size
                    pixels.resize((len(pixels) + size,))
                    pixels[-size:] = (patch.depth_mm * _STEPS_PER_MM).round().astype(np.uint16).ravel()
                    centres[frame], intrinsics[frame] = patch.centre_xyz_mm, patch.intrinsics
                    widths[frame] = patch.depth_mm.shape[1]
    file.update(centres=centres, intrinsics=intrinsics, widths=widths, starts=sizes.cumsum())


def _patch_of(frames: FrameSet, frame: int) -> Patch | None:
    given = None if frames.centres_xyz_mm is None else frames.centres_xyz_mm[frame]
    is_lacking = frames.paths[frame] is None or (given is not None and np.isnan(given).any())
    if is_lacking or (read := frames.read(frame)) is None:
        return None
    if (centre := frames.find(*read) if given is None else given) is None:
        return None
    if frames.isolates and (segment := packaged_detector().segment(*read, centre, mirrors=True)):
        return segment.limb._replace(centre_xyz_mm=centre)
    return cut_patch(*read, centre, _REACH * frames.cubes_mm[frame])
