"""Depth cameras, by name or by their intrinsics."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from handlab.errors import InputError


@dataclass(frozen=True)
class Camera:
    """A pinhole camera in pixels, with centres at whole numbers.

    Attributes:
        size: Height and width of its frames, where known.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, self.intrinsics)) or min(self.fx, self.fy) < 10:
            raise InputError(f"The camera {self.intrinsics} needs finite values in pixels, and fx and fy over 10.")

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy

    def mirrored(self, width: int) -> "Camera":
        """The camera of frames that are flipped left to right."""
        return Camera(self.fx, self.fy, width - 1 - self.cx, self.cy, self.size)

    def check_fits(self, size: tuple[int, ...]) -> None:
        if self.size is not None and self.size != size:
            raise InputError(
                f"the frame is {size[1]} x {size[0]}, but this camera's are {self.size[1]} x {self.size[0]}. "
                "Name the right preset, or give fx,fy,cx,cy for this resolution."
            )


PRESETS = {
    "nyu": Camera(588.03, 587.07, 320, 240, (480, 640)),
    "icvl": Camera(240.99, 240.96, 160, 120, (240, 320)),
    "msra": Camera(241.42, 241.42, 160, 120, (240, 320)),
    "shrec": Camera(463.889, 463.889, 320, 240, (480, 640)),
    "kinect2": Camera(363.9, 363.9, 255.4, 206.3, (424, 512)),
}
CameraLike = Camera | str | Sequence[float]


def as_camera(camera: CameraLike) -> Camera:
    """A camera from a preset's name, the text `fx,fy,cx,cy`, or those four numbers."""
    if isinstance(camera, Camera):
        return camera
    if isinstance(camera, str) and camera.strip().lower() in PRESETS:
        return PRESETS[camera.strip().lower()]
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,;\s]+", camera.strip()) if isinstance(camera, str) else camera)
    except (TypeError, ValueError):
        raise InputError(f"The camera {camera!r} is neither fx,fy,cx,cy nor one of {', '.join(PRESETS)}.") from None
    return Camera(fx, fy, cx, cy)
