"""Colour pictures from photos and videos, the right way up."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from handlab.errors import InputError, reading
from handlab.files import files_below
from handlab.progress import with_progress
from handlab.sensing.sources import Frame, Unreadable

Photo = NDArray[np.uint8]
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")
MAX_PHOTO_PIXELS = 80_000_000
_ON_ITS_SIDE = (5, 6, 7, 8)  # EXIF orientations


def read_photo(path: Path) -> Photo:
    """(H, W, 3) RGB, turned as its EXIF orientation says."""
    with reading(path), Image.open(path) as image:
        _check_size(*image.size)
        if image.mode.startswith(("I", "F")):
            raise InputError("it has more than 8 bits a pixel, as depth has. These weights read colour photos.")
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def photo_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_photo` would give."""
    with reading(path), Image.open(path) as image:
        # Pillow turns a TIFF's size itself, and would decode a PNG that shows no EXIF to look behind its pixels.
        is_turned = "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE
        return (image.height, image.width) if is_turned else image.size


def read_video(path: Path) -> Iterator[tuple[float, Photo]]:
    """Each frame's time in seconds and its RGB pixels, one in memory at a time."""
    with reading(path):
        video = cv2.VideoCapture(str(path.resolve(strict=True)), cv2.CAP_FFMPEG)
        _check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
    try:
        for number in count():
            is_read, frame = video.read()
            if not is_read:
                if not number:
                    raise InputError(f"{path}: it is not a video that can be decoded.")
                return
            yield video.get(cv2.CAP_PROP_POS_MSEC) / 1000, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)  # type: ignore[misc]
    finally:
        video.release()


class PhotoFiles:
    """The `Source` of a photo, a video, or those below a folder. Each file is a sequence."""

    def __init__(self, source: Path) -> None:
        if not source.exists():
            raise InputError(f"{source} does not exist. Give a photo, a video or a folder of them.")
        self.files = {source.name: source} if source.is_file() else files_below(source, PHOTO_SUFFIXES + VIDEO_SUFFIXES)
        if not self.files:
            raise InputError(f"{source} holds no photo or video ({', '.join(PHOTO_SUFFIXES + VIDEO_SUFFIXES)}).")
        self.names = [name + "#0" * (path.suffix.lower() in VIDEO_SUFFIXES) for name, path in self.files.items()]

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        for name, path in with_progress(list(self.files.items()), "Predicting"):
            try:
                if path.suffix.lower() in VIDEO_SUFFIXES:
                    yield from (Frame(f"{name}#{n}", *timed, None, name) for n, timed in enumerate(read_video(path)))
                else:
                    yield Frame(name, None, read_photo(path), None, name)
            except InputError as error:
                yield Unreadable(name, error)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PHOTO_PIXELS:
        raise InputError(f"it is {width} x {height}, and the limit is {MAX_PHOTO_PIXELS:,} pixels. Shrink it.")
