"""A structured-light depth sensor.

The defaults were set by eye against real NYU frames and are frozen: results are measured on this sensor,
so it must not be tuned. It shares no code with the noise that training uses.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth

_FAR_MM = 4000.0
_REFERENCE_MM = 750.0


@dataclass(frozen=True)
class Sensor:
    """Turns true depth into readings.

    Attributes:
        baseline_mm: From the camera to the projector, whose shadows have no reading.
        step_mm: Between neighbouring depth levels at 750 mm. It grows with the square of depth.
        noise_mm: Deviation at 750 mm. It grows likewise.
        ragged_px: Deviation of the outline.
        window_px: Side of the matching window, 3 or 5, which rounds off detail and bridges narrow gaps.
        steepest_degrees: Surfaces that are turned about this far from the camera give no reading.
    """

    baseline_mm: float = 75.0
    step_mm: float = 1.6
    noise_mm: float = 0.9
    ragged_px: float = 0.8
    window_px: int = 5
    steepest_degrees: float = 74.0

    def measure(self, true_mm: Depth, camera: Camera, random: np.random.Generator) -> Depth:
        """What the sensor reports, in whole millimetres, of a scene whose true depth is 0 where empty."""
        height, width = true_mm.shape

        def field(grain: float) -> Depth:
            coarse = random.standard_normal((int(height / grain) + 1, int(width / grain) + 1), np.float32)
            return 1.5 * cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)

        depth = np.where(true_mm > 0, true_mm, np.float32(_FAR_MM))
        columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        steep = self._slope_degrees(depth, camera) > self.steepest_degrees + 6 * field(7)
        # Along a row the projector's own column must keep rising; where it falls back, a nearer thing shades it.
        projector_column = columns + camera.fx * self.baseline_mm / depth
        shadowed = projector_column < np.maximum.accumulate(projector_column, axis=1) - 3
        depth[steep | shadowed] = _FAR_MM

        # Near surfaces win the matching window, so things swell a little.
        depth = cv2.medianBlur(cv2.erode(depth, np.ones((3, 3), np.uint8)), self.window_px)
        shaken = (columns + self.ragged_px * field(2.5), rows + self.ragged_px * field(2.5))
        depth = cv2.remap(depth, *shaken, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)

        levels_at_one_mm = _REFERENCE_MM**2 / self.step_mm
        levels = np.round(levels_at_one_mm / depth + field(6) * (self.noise_mm / self.step_mm))
        return np.where(depth < _FAR_MM, np.round(levels_at_one_mm / levels), 0).astype(np.float32)

    @staticmethod
    def _slope_degrees(depth: Depth, camera: Camera) -> Depth:
        """Of each surface, by the gentler of a pixel's two sides, so that an occlusion is not a slope."""
        padded = np.pad(depth, 1, mode="edge")
        across, down = np.abs(np.diff(padded[1:-1], axis=1)), np.abs(np.diff(padded[:, 1:-1], axis=0))
        rise = np.hypot(np.minimum(across[:, 1:], across[:, :-1]), np.minimum(down[1:], down[:-1]))
        return np.degrees(np.arctan(rise * camera.fx / depth))
