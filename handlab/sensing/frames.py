"""Depth frames from files and arrays."""

from pathlib import Path

import numpy as np
from natsort import natsorted, ns
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from handlab.errors import InputError
from handlab.sensing.cameras import Camera

Depth = NDArray[np.float32]
SUFFIXES = (".png", ".tif", ".tiff", ".npy")
MAX_PIXELS = 4096 * 4096
_METRES_BELOW = 70.0  # 16 bits of millimetres end at 66 m, and no camera sees a hand at 70 mm
_PLAUSIBLE_MM = (80.0, 8000.0)


def list_frames(source: Path) -> dict[str, Path]:
    """A file by its name, or the frames below a folder by their relative paths, in natural order."""
    if source.is_file():
        return {source.name: source}
    if not source.is_dir():
        raise InputError(f"{source} does not exist. Give a depth frame or a folder of them.")
    frames = {
        path.relative_to(source).as_posix(): path
        for path in source.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(source).parts)
        and not path.is_dir()
    }
    if not frames:
        raise InputError(f"{source} holds no depth frames ({', '.join(SUFFIXES)}).")
    return {name: frames[name] for name in natsorted(frames, alg=ns.PATH | ns.IGNORECASE)}


def read_depth(path: Path, depth_scale: float | None = None, camera: Camera | None = None) -> Depth:
    """One frame in millimetres, from 16-bit or float images, NYU's packed PNG, or .npy."""
    try:
        values = _read_array(path) if path.suffix.lower() == ".npy" else _read_image(path)
        depth_mm = as_millimetres(values, depth_scale)
        if camera is not None:
            camera.check_fits(depth_mm.shape)
        return depth_mm
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: it cannot be read ({error}).") from error


def as_millimetres(values: ArrayLike, depth_scale: float | None = None) -> Depth:
    """Depth with 0 for no reading, which zero, negative, NaN and infinite values all mean.

    Integers are millimetres and floats are metres or millimetres, unless `depth_scale` gives the
    millimetres in one unit.
    """
    array = np.asarray(values)
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not array.size:
        raise InputError(f"depth must be one H x W array of numbers, not {array.dtype} of shape {array.shape}.")
    if array.dtype.itemsize == 1:
        raise InputError("it is an 8-bit picture, which cannot hold depth. Save the camera's 16-bit frames.")
    _check_size(array.shape)
    depth = np.where(np.isfinite(array) & (array > 0), array, 0).astype(np.float32)
    sparse = depth[::4, ::4]
    readings = sparse[sparse > 0]
    if not readings.size:
        return depth * np.float32(depth_scale or 1)
    # A small hand may be all that is near, in front of a value that marks the background.
    nearest, typical = np.quantile(readings, [0.001, 0.5])
    if depth_scale is None:
        depth_scale = 1000 if array.dtype.kind == "f" and typical < _METRES_BELOW else 1
    too_near, too_far = typical * depth_scale < _PLAUSIBLE_MM[0], nearest * depth_scale > _PLAUSIBLE_MM[1]
    if (too_near or too_far) and nearest < readings.max():
        raise InputError(
            f"its surfaces would be about {typical * depth_scale:.0f} mm away, so the unit is probably wrong. "
            "Give the millimetres in one unit as --depth-scale."
        )
    return depth * np.float32(depth_scale)


def _check_size(shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_PIXELS:
        raise InputError(f"it has shape {shape}, and the limit for a frame is {MAX_PIXELS:,} pixels.")


def _read_array(path: Path) -> np.ndarray:
    return np.lib.format.open_memmap(path, mode="r")


def _read_image(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        _check_size((image.height, image.width))
        if getattr(image, "n_frames", 1) > 1:
            raise InputError("it holds several pages. Save one frame a file.")
        pixels = np.asarray(image)
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[-1] < 3 or pixels[..., 0].any():
        raise InputError("it is a colour picture, not depth. Save the camera's 16-bit frames.")
    return pixels[..., 1].astype(np.uint16) << 8 | pixels[..., 2]  # NYU: green and blue are one number
