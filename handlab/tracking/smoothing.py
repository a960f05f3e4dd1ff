"""Steadies a hand from frame to frame, as the 1-euro filter does (Casiez et al., 2012), with time in frames."""

from dataclasses import replace

import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import to_pixels
from handlab.tracking.results import Hand, Points, Side

_AT_REST = 0.25  # how much of a new frame is taken by a point that stands still
_HALF_WAY_MM = 3.0  # speed, in a frame, at which that share is half way to all of it
_SPEED_SHARE = 0.5
_ANOTHER_HAND_MM = 80.0


class Smoother:
    """A still point is averaged over a few frames and a moving one hardly at all, so there is little lag."""

    def __init__(self, camera: Camera) -> None:
        self.camera = camera
        self._points: Points | None = None
        self._side: Side | None = None

    def __call__(self, hand: Hand) -> Hand:
        points = np.vstack([hand.joints_xyz_mm, hand.vertices_xyz_mm])
        if self._points is None or hand.side != self._side or np.abs(points - self._points).mean() > _ANOTHER_HAND_MM:
            self._points, self._velocity, self._side = points, np.zeros_like(points), hand.side
            return hand
        self._velocity += _SPEED_SHARE * (points - self._points - self._velocity)
        haste = np.square(self._velocity).sum(1, keepdims=True) / _HALF_WAY_MM**2
        self._points = self._points + (_AT_REST + haste) / (1 + haste) * (points - self._points)
        joints, vertices = np.split(self._points.copy(), [len(hand.joints_xyz_mm)])
        return replace(hand, joints_xyz_mm=joints, joints_uv=to_pixels(joints, self.camera), vertices_xyz_mm=vertices)
