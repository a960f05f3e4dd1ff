"""Depth cameras, by name, by their intrinsics or from a calibration file."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from handlab.errors import InputError, naming
from handlab.sensing import calibration

_MOST_STRETCH = 1.15
_OFF_CENTRE = (0.08, 0.13)  # as shares of the width and height; an Azure Kinect's cy is about 0.1 off


@dataclass(frozen=True)
class Camera:
    """A pinhole camera in pixels, with centres at whole numbers.

    Attributes:
        size: Height and width of its frames, where known.
        distortion: OpenCV's coefficients, or none for frames that need no straightening.
        fisheye: They are those of OpenCV's fisheye model.
        unit_mm: Millimetres in one unit of its integer frames, where its calibration says so.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    size: tuple[int, int] | None = None
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    unit_mm: float | None = None

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.intrinsics + self.distortion)) or min(self.fx, self.fy) < 10:
            raise InputError(f"The camera {self.intrinsics} needs finite values in pixels, and fx and fy over 10.")

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    def mirrored(self, width: int) -> "Camera":
        """The camera of straightened frames that are flipped left to right."""
        return Camera(self.fx, self.fy, width - 1 - self.cx, self.cy, self.size)

    def check_fits(self, size: tuple[int, ...]) -> None:
        if self.size is not None and self.size != size:
            raise InputError(
                f"the frame is {size[1]} x {size[0]}, but this camera's are {self.size[1]} x {self.size[0]}. "
                "Name the right preset or calibration file, or give fx,fy,cx,cy for this resolution."
            )
        if self.size is None and (oddity := self._oddity(*size)):
            raise InputError(
                f"the camera {','.join(f'{value:g}' for value in self.intrinsics)} does not suit a frame of "
                f"{size[1]} x {size[0]}: {oddity}. Give fx,fy,cx,cy in that order, in the depth frame's own pixels. "
                "If the frames were cropped or stretched, give a calibration file that states their width and height."
            )

    def _oddity(self, height: int, width: int) -> str | None:
        """What no whole frame of a real camera has."""
        if max(self.fx / self.fy, self.fy / self.fx) > _MOST_STRETCH:
            return "fx and fy are nearly equal in any camera"
        if abs(self.cx / width - 0.5) > _OFF_CENTRE[0] or abs(self.cy / height - 0.5) > _OFF_CENTRE[1]:
            return f"cx,cy should be near its middle, {width / 2:g},{height / 2:g}"
        return None


PRESETS = {
    "nyu": Camera(588.03, 587.07, 320, 240, (480, 640)),
    "icvl": Camera(240.99, 240.96, 160, 120, (240, 320)),
    "msra": Camera(241.42, 241.42, 160, 120, (240, 320)),
    "bighand": Camera(475.065948, 475.065857, 315.944855, 245.287079, (480, 640)),
    "shrec": Camera(463.889, 463.889, 320, 240, (480, 640)),
    "kinect2": Camera(363.9, 363.9, 255.4, 206.3, (424, 512)),
}
CameraLike = Camera | str | Path | Sequence[float]


def as_camera(camera: CameraLike) -> Camera:
    """A camera from a preset's name, a calibration file, the text `fx,fy,cx,cy`, or those four numbers."""
    if isinstance(camera, Camera):
        return camera
    if isinstance(camera, str) and camera.strip().lower() in PRESETS:
        return PRESETS[camera.strip().lower()]
    if isinstance(camera, Path) or (isinstance(camera, str) and _names_a_file(camera)):
        fields = calibration.read_calibration(Path(camera))
        with naming(camera):
            return Camera(**fields)
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,;\s]+", camera.strip()) if isinstance(camera, str) else camera)
    except (TypeError, ValueError):
        raise InputError(
            f"The camera {camera!r} is neither fx,fy,cx,cy, a calibration file, nor one of {', '.join(PRESETS)}."
        ) from None
    return Camera(fx, fy, cx, cy)


def _names_a_file(text: str) -> bool:
    return text.lower().endswith(calibration.SUFFIXES) or os.path.isfile(text)  # noqa: PTH113 (it may be too long)
