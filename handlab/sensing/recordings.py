"""A user's recording as a list of frames: single pictures, and the frames inside stacks."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
from natsort import natsorted
from PIL import Image

from handlab.errors import InputError, naming, reading
from handlab.files import files_below
from handlab.progress import with_progress
from handlab.sensing.cameras import Camera
from handlab.sensing.companions import other_streams
from handlab.sensing.depth import Depth, NotDepthError, check_pixels, check_size, cleaned, pixels_of
from handlab.sensing.sources import Frame, Unreadable

_HDF5, _TIFF = (".h5", ".hdf5", ".hdf"), (".tif", ".tiff")
_SINGLE = (".png", ".pgm")
SUFFIXES = (*_SINGLE, *_TIFF, ".npy", *_HDF5)
MAX_FRAMES_A_FILE = 1_000_000
_SMALLEST_SIDE = 16  # anything narrower is a table of time stamps or a matrix
_CHUNK_CACHE_BYTES = 128 << 20  # HDF5 often compresses many frames together
_log = logging.getLogger(__name__)


class FrameFile(NamedTuple):
    """Where one frame is.

    Attributes:
        name: Its path below the input, with `#N` for frame N of a stack.
        number: N, or None for a file of one frame.
    """

    name: str
    path: Path
    number: int | None = None

    @property
    def sequence(self) -> Path:
        """Frames follow each other within a stack, or within a folder of single frames."""
        return self.path.parent if self.number is None else self.path

    def read(self, depth_scale: float | None = None, camera: Camera | None = None) -> Depth:
        (pixels,) = read_pixels([self])
        if isinstance(pixels, InputError):
            raise pixels
        with naming(self.place):
            return cleaned(pixels, depth_scale, camera)

    @property
    def place(self) -> str:
        return str(self.path) if self.number is None else f"{self.path}#{self.number}"


@dataclass(frozen=True)
class DepthFiles:
    """The `Source` of a recording in files, which hold no times."""

    files: Sequence[FrameFile]
    camera: Camera

    @property
    def names(self) -> list[str]:
        return [file.name for file in self.files]

    def __iter__(self) -> Iterator[Frame | Unreadable]:
        for file, pixels in zip(with_progress(self.files, "Predicting"), read_pixels(self.files), strict=True):
            if isinstance(pixels, InputError):
                yield Unreadable(file.name, pixels)
            else:
                yield Frame(file.name, None, pixels, self.camera, str(file.sequence))


class _NoFramesError(InputError):
    """The file is sound, and holds something else."""


class _Stack(NamedTuple):
    """`length` is None for one bare frame."""

    length: int | None
    frame: Callable[[int], np.ndarray]


def list_frames(source: Path, report: bool = False) -> list[FrameFile]:
    """The frames of a file, or the depth frames below a folder in natural order.

    Args:
        report: Say so if other pictures are passed over.
    """
    if source.is_file():
        return _frames_in(source, source.name, is_one_of_many=False)
    if not source.is_dir():
        raise InputError(f"{source} does not exist. Give a depth frame or a folder of them.")
    listed = {name: _frames_in(path, name, is_one_of_many=True) for name, path in files_below(source, SUFFIXES).items()}
    if not (files := {name: frames for name, frames in listed.items() if frames}):
        raise InputError(f"{source} holds no depth frames ({', '.join(SUFFIXES)}).")
    if (others := other_streams(files, lambda name: _may_be_depth(files[name][0].path))) and report:
        _log.warning("Passed over %d file(s) of pictures that are not depth, such as %s.", len(others), min(others))
    return [frame for name, frames in files.items() if name not in others for frame in frames]


def _may_be_depth(path: Path) -> bool:
    """A damaged file may be, so it stays to be reported."""
    try:
        with _opened(path) as stack:
            check_pixels(stack.frame(0))
    except Exception as error:  # each library has its own exceptions for a damaged file
        return not isinstance(error, NotDepthError)
    return True


def read_pixels(frames: Iterable[FrameFile]) -> Iterator[np.ndarray | InputError]:
    """Each frame as it is stored, or what is wrong with it. One is in memory at a time."""
    for path, group in groupby(frames, key=lambda frame: frame.path):
        with ExitStack() as files:
            stack = None
            for frame in group:
                try:
                    with reading(frame.place):
                        stack = stack or files.enter_context(_opened(path))
                        pixels = check_pixels(np.array(stack.frame(frame.number or 0)))
                except InputError as error:
                    yield error
                else:
                    yield pixels


def _frames_in(path: Path, name: str, is_one_of_many: bool) -> list[FrameFile]:
    if path.suffix.lower() in _SINGLE:
        return [FrameFile(name, path)]
    try:
        with reading(path), _opened(path) as stack:
            length = stack.length
    except InputError as error:
        # A damaged file stays in the list, so that it is reported when its turn comes.
        return [] if is_one_of_many and isinstance(error.__cause__, _NoFramesError) else [FrameFile(name, path)]
    return [FrameFile(name, path)] if length is None else [FrameFile(f"{name}#{n}", path, n) for n in range(length)]


@contextmanager
def _opened(path: Path) -> Iterator[_Stack]:
    if path.suffix.lower() in _HDF5:
        with h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES, rdcc_nslots=100_003, locking="best-effort") as file:
            yield _hdf5_stack(file)
    elif path.suffix.lower() == ".npy":
        # Mapped anew for each frame, or the pages of all that were read would stay in memory.
        yield _array_stack(lambda: np.lib.format.open_memmap(path, mode="r"))
    else:
        with Image.open(path) as image:
            pages = getattr(image, "n_frames", 1) if path.suffix.lower() in _TIFF else 1

            def page(number: int) -> np.ndarray:
                image.seek(number)
                return pixels_of(image)

            yield _Stack(pages if pages > 1 else None, page)


def _without_channel(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(shape[:-1] if len(shape) > 2 and shape[-1] in (1, 3, 4) else shape)


def _holds_frames(shape: Sequence[int]) -> bool:
    shape = _without_channel(shape)
    return len(shape) in (2, 3) and min(shape[-2:]) >= _SMALLEST_SIDE and shape[0] > 0


def _array_stack(array: Callable[[], Any]) -> _Stack:
    if not _holds_frames(shape := array().shape):
        raise _NoFramesError(f"it has shape {shape}, which is neither H x W nor N x H x W frames.")
    *lengths, height, width = _without_channel(shape)
    check_size((height, width))
    if lengths and lengths[0] > MAX_FRAMES_A_FILE:
        raise InputError(f"it declares {lengths[0]:,} frames, and the limit for a file is {MAX_FRAMES_A_FILE:,}.")
    return _Stack(lengths[0], lambda number: array()[number]) if lengths else _Stack(None, lambda _: array()[()])


def _hdf5_stack(file: h5py.File) -> _Stack:
    """The one dataset of frames, or a group with a dataset for each frame. Among others, `depth` names it."""
    found: dict[str, tuple[int, ...]] = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not item.external and _holds_frames(item.shape or ()):
            found[name] = _without_channel(item.shape) if item.dtype.itemsize > 1 else ()

    file.visititems(note)
    deep = [name for name, shape in found.items() if shape] or list(found)
    names = natsorted([name for name in deep if "depth" in name.lower()] or deep)
    if not names:
        raise _NoFramesError("it has no dataset of H x W or N x H x W frames.")
    if len(names) == 1:
        dataset = file[names[0]]
        return _array_stack(lambda: dataset)
    if len({"".join(c for c in name if not c.isdigit()) for name in names}) > 1 or len(found[names[0]]) != 2:
        raise InputError(f"it is unclear which dataset is the depth: {', '.join(names[:5])}. Name only that one depth.")
    return _Stack(len(names), lambda number: _array_stack(lambda: file[names[number]]).frame(0))
