"""Notices a recording in which no hand was found only because its depth has another unit."""

from collections.abc import Sequence

import numpy as np

from handlab.errors import InputError
from handlab.inference.estimator import HandEstimator
from handlab.inference.hands import Hand
from handlab.sensing.cameras import Camera
from handlab.sensing.lenses import undistorted
from handlab.sensing.recordings import Frame, read_frames
from handlab.sequences import thinned

_COMMON_UNITS_MM = (1.0, 0.5, 0.25, 0.2, 0.125, 0.1, 10.0)
_FRAMES_TRIED = 5
_ADULT_AREA_MM2 = 39_000
_CONVINCING_FIT_MM, _CONVINCING_OVERLAP, _CONVINCING_CONFIDENCE = 5.0, 0.8, 0.5


def check_unit(estimator: HandEstimator, frames: Sequence[Frame], camera: Camera, depth_scale: float | None) -> None:
    """Raise if a common unit, other than the one that was used, shows a hand that the mesh fits well."""
    sampled, used_mm = thinned(frames, _FRAMES_TRIED), depth_scale or camera.unit_mm or 1.0
    finder, fits = estimator if estimator.has_mesh else HandEstimator.load(), []
    for depth_mm in read_frames(sampled, depth_scale, camera):
        if isinstance(depth_mm, InputError):
            continue
        for unit_mm in set(_COMMON_UNITS_MM) - {used_mm}:
            rescaled = undistorted(depth_mm * np.float32(unit_mm / used_mm), camera)
            hand = finder.tracker(camera, measure_fit=True).on_clean_frame(rescaled)
            if hand and _is_convincing(hand):
                fits.append((abs(np.log(_hand_size(hand.vertices_xyz_mm, hand.faces))), unit_mm))
    if fits:
        raise InputError(
            f"There is no hand in these frames at {used_mm:g} mm a unit, but there is one at about {min(fits)[1]:g}. "
            "Give your camera's millimetres in one unit as --depth-scale."
        )


def _is_convincing(hand: Hand) -> bool:
    """A whole body that is shrunk to a hand's size can fit well, but the network is not sure of it."""
    fits = hand.fit_mm < _CONVINCING_FIT_MM and hand.overlap > _CONVINCING_OVERLAP
    return fits and float(hand.confidence.mean()) > _CONVINCING_CONFIDENCE


def _hand_size(vertices_xyz_mm: np.ndarray, faces: np.ndarray) -> float:
    """Against an average adult's, from the mesh's area, which hardly depends on the pose."""
    a, b, c = vertices_xyz_mm[faces].transpose(1, 0, 2)
    return float(np.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 / _ADULT_AREA_MM2))
