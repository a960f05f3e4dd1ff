"""A still camera's videos as single frames, each with the box around what moves in it."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from PIL import Image

from datamodules.catalogue import cache_folder, fingerprint
from handlab.errors import InputError
from handlab.progress import with_progress
from handlab.sensing.photo_crops import PhotoWindow
from handlab.sensing.photos import Photo, read_video
from handlab.sequences import subsampled

_VERSION = 1  # raise it when the same inputs should give another cache
_SHRINK, _BACKGROUND_FRAMES = 4, 40  # from each video
_DIFFERENT, _LEAST_SHARE = 24, 0.002  # grey levels, and of the picture's area
_BRIDGE = np.ones((5, 5), np.uint8)


class VideoCache:
    """Opens the cache of one camera's videos, first building it if it is missing or they have changed.

    Args:
        spans: The frames that are wanted of each video, counted from 0.
    """

    def __init__(self, spans: Mapping[Path, range]) -> None:
        self._spans, self._numbers = spans, {path: number for number, path in enumerate(spans)}
        name = hashlib.sha256(os.fsencode(str([path.resolve() for path in spans]))).hexdigest()[:20]
        self.folder, stamp = cache_folder() / f"frames-{name}", f"{_VERSION} {fingerprint(spans)} {[*spans.values()]}"
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder.with_suffix(".lock")):
            if not ((mark := self.folder / "stamp").is_file() and mark.read_text() == stamp):
                shutil.rmtree(self.folder, ignore_errors=True)
                self._fill()
                mark.write_text(stamp)
            self._boxes = {path: np.load(self.folder / f"{number}.npy") for path, number in self._numbers.items()}

    def photo(self, video: Path, frame: int) -> Path:
        return self.folder / f"{self._numbers[video]}-{frame}.jpg"

    def box(self, video: Path, frame: int) -> PhotoWindow:
        """Its side is 0 where nothing stands out from the background."""
        return PhotoWindow(*self._boxes[video][frame - self._spans[video].start].tolist())

    def _fill(self) -> None:
        self.folder.mkdir()
        videos = with_progress(list(self._spans), f"Caching {next(iter(self._spans))} and its camera's other videos")
        shrunk = {video: self._extract(video) for video in videos}
        # A person who stays put in one video walks about in another, so all of them make the background.
        some = [frame for frames in shrunk.values() for frame in subsampled(frames, _BACKGROUND_FRAMES)]
        if len({frame.shape for frame in some}) > 1:
            raise InputError(f"{next(iter(shrunk))} and the other videos of its camera differ in size.")
        background = np.median(some, axis=0).astype(np.uint8)
        for video, frames in shrunk.items():
            np.save(self.folder / f"{self._numbers[video]}.npy", [moving_box(frame, background) for frame in frames])

    def _extract(self, video: Path) -> list[Photo]:
        span, shrunk = self._spans[video], []
        for frame, (_, photo) in zip(span, islice(read_video(video), span.start, span.stop), strict=False):
            (image := Image.fromarray(photo)).save(self.photo(video, frame), quality=93)
            shrunk.append(np.asarray(image.reduce(_SHRINK)))
        if len(shrunk) < len(span):
            raise InputError(f"{video} ends before its frame {span.stop}, which is needed. Download it again.")
        return shrunk


def moving_box(shrunk: Photo, background: Photo) -> NDArray[np.float32]:
    """Around the largest thing that differs, in the whole frame's pixels."""
    differs = (cv2.absdiff(shrunk, background).max(2) > _DIFFERENT).astype(np.uint8)
    count, _, blobs, _ = cv2.connectedComponentsWithStats(cv2.morphologyEx(differs, cv2.MORPH_CLOSE, _BRIDGE))
    if count < 2 or blobs[1:, cv2.CC_STAT_AREA].max() < _LEAST_SHARE * differs.size:
        return np.zeros(3, np.float32)
    left, top, width, height, _ = _SHRINK * blobs[1 + blobs[1:, cv2.CC_STAT_AREA].argmax()]
    return np.array([left + (width - 1) / 2, top + (height - 1) / 2, max(width, height)], np.float32)
