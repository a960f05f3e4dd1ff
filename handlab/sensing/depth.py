"""One depth frame in millimetres, from a picture file or an array, with its lens distortion undone."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from handlab.errors import InputError, reading
from handlab.sensing.cameras import Camera

Depth = NDArray[np.float32]
MAX_PIXELS = 4096 * 4096
_METRES_BELOW = 70.0  # 16 bits of millimetres end at 66 m, and no camera sees a hand at 70 mm
_PLAUSIBLE_MM = (80.0, 8000.0)
_SAMPLED_SIDE = 80  # the unit is judged from a grid of about this many pixels a side
_COLOUR = "it is a colour picture, not depth. Save the camera's 16-bit frames."


class NotDepthError(InputError):
    """The picture is sound, and is colour or a mask."""


def read_depth(path: Path, depth_scale: float | None = None, camera: Camera | None = None) -> Depth:
    """From a 16-bit or float picture, or NYU's packed PNG."""
    with reading(path), Image.open(path) as image:
        return cleaned(pixels_of(image), depth_scale, camera)


def cleaned(values: ArrayLike, depth_scale: float | None, camera: Camera | None) -> Depth:
    """`as_millimetres`, with the camera's own unit and frame size."""
    array = np.asarray(values)
    if depth_scale is None and camera is not None and array.dtype.kind != "f":
        depth_scale = camera.unit_mm
    depth_mm = as_millimetres(array, depth_scale)
    if camera is not None:
        camera.check_fits(depth_mm.shape)
    return depth_mm


def as_millimetres(values: ArrayLike, depth_scale: float | None = None) -> Depth:
    """Depth with 0 for no reading, which zero, negative, NaN and infinite values all mean.

    Integers are millimetres and floats are metres or millimetres, unless `depth_scale` gives the
    millimetres in one unit.
    """
    array = check_pixels(np.asarray(values))
    with np.errstate(over="ignore"):
        depth = array.astype(np.float32, order="C")
    if array.dtype.kind != "u":
        depth[~((depth > 0) & (depth < np.inf))] = 0
    stride = max(min(depth.shape) // _SAMPLED_SIDE, 1)
    sparse = depth[::stride, ::stride]
    readings = np.sort(sparse[sparse > 0])
    if readings.size:
        # A small hand may be all that is near, in front of a value that marks the background.
        nearest, typical = float(readings[len(readings) // 1000]), float(readings[len(readings) // 2])
        if depth_scale is None:
            depth_scale = 1000 if array.dtype.kind == "f" and typical < _METRES_BELOW else 1
        too_near, too_far = typical * depth_scale < _PLAUSIBLE_MM[0], nearest * depth_scale > _PLAUSIBLE_MM[1]
        if (too_near or too_far) and nearest < readings[-1]:
            raise InputError(
                f"its surfaces would be about {typical * depth_scale:.0f} mm away, so the unit is probably wrong. "
                "Give the millimetres in one unit as --depth-scale."
            )
    if depth_scale not in (None, 1):
        depth *= np.float32(depth_scale)
    return depth


def check_pixels(array: np.ndarray) -> np.ndarray:
    """The H x W array of numbers, if it is one that could hold depth."""
    if array.ndim == 3 and array.shape[-1] == 1:
        array = array[..., 0]
    if array.ndim == 3 and array.shape[-1] in (3, 4):
        raise NotDepthError(_COLOUR)
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(f"depth must be one H x W array of numbers, not {array.dtype} of shape {array.shape}.")
    if array.dtype.itemsize == 1:
        raise NotDepthError("it is an 8-bit picture, which cannot hold depth. Save the camera's 16-bit frames.")
    check_size(array.shape)
    return array


def check_size(shape: tuple[int, ...]) -> None:
    if np.prod(shape, dtype=float) > MAX_PIXELS:
        raise InputError(f"it has shape {shape}, and the limit for a frame is {MAX_PIXELS:,} pixels.")


def pixels_of(image: Image.Image) -> np.ndarray:
    check_size((image.height, image.width))
    if image.format == "PPM" and image.mode == "I":  # Pillow would stretch the values to fill 16 bits
        return np.asarray(cv2.imdecode(np.fromfile(image.filename, np.uint8), cv2.IMREAD_UNCHANGED))  # type: ignore[attr-defined]
    pixels = np.asarray(image)
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[-1] < 3 or pixels[..., 0].any():
        raise NotDepthError(_COLOUR)
    return pixels[..., 1].astype(np.uint16) << 8 | pixels[..., 2]  # NYU: green and blue are one number


def undistorted(depth_mm: Depth, camera: Camera) -> Depth:
    """As a pinhole camera with the same intrinsics would have seen it. Blending pixels would invent depths."""
    if not camera.distortion:
        return depth_mm
    return np.asarray(cv2.remap(depth_mm, *_sources(camera, depth_mm.shape), cv2.INTER_NEAREST), np.float32)


def to_pixels(points_xyz_mm: NDArray[np.float32], camera: Camera) -> NDArray[np.float32]:
    """(N, 2) column and row in the frame as it was recorded."""
    lens: Any = cv2.fisheye if camera.fisheye else cv2
    points, still = points_xyz_mm[:, None].astype(np.float64), np.zeros(3)
    pixels, _ = lens.projectPoints(points, still, still, _matrix(camera), np.array(camera.distortion or (0.0,) * 4))
    return pixels.reshape(-1, 2).astype(np.float32)


@lru_cache(maxsize=4)
def _sources(camera: Camera, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    lens: Any = cv2.fisheye if camera.fisheye else cv2
    matrix = _matrix(camera)
    return lens.initUndistortRectifyMap(
        matrix, np.array(camera.distortion), np.eye(3), matrix, size[::-1], cv2.CV_32FC1
    )


def _matrix(camera: Camera) -> NDArray[np.float64]:
    return np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], np.float64)
