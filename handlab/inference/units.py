"""Checks the unit of a recording's depth against the one thing in it whose size is known: the hand."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import median

import numpy as np
import torch

from handlab.errors import InputError
from handlab.geometry.precision import full_precision
from handlab.inference.following import Follower
from handlab.inference.hands import Hand
from handlab.inference.posing import Poser
from handlab.sensing.cameras import Camera
from handlab.sensing.frames import Depth, cleaned
from handlab.sensing.lenses import undistorted
from handlab.sensing.recordings import Frame, read_frames
from handlab.sequences import thinned

_FRAMES_TRIED = 8
_COMMON_UNITS_MM = (1.0, 0.5, 0.25, 0.125, 0.1, 0.2, 10.0)
_ENOUGH_HANDS = 2
# The fitted mesh's area, for the middling adult of six real recordings, and that hand from wrist to fingertip.
_ADULT_AREA_MM2, _ADULT_LENGTH_MM = 52_000, 190
_HUMAN_SIZES, _ADULT_SIZES = (0.6, 1.35), (0.78, 1.27)
_TOLD_APART = 1.5  # people's hands differ too much to choose between units that are closer than this ratio
_WORST_FIT_MM, _LEAST_OVERLAP, _LEAST_CONFIDENCE = 5.0, 0.8, 0.4

Reader = Callable[[float | None], Iterable[Depth | InputError]]  # some frames, at so many millimetres a unit


def check_unit_of_files(poser: Poser, frames: Sequence[Frame], camera: Camera, depth_scale: float | None) -> None:
    sample = thinned(frames, _FRAMES_TRIED)
    _check_unit(poser, lambda unit_mm: read_frames(sample, unit_mm, camera), camera, depth_scale, "--depth-scale")


def check_unit_of_arrays(poser: Poser, frames: Sequence[np.ndarray], camera: Camera, depth_scale: float | None) -> None:
    def read(unit_mm: float | None) -> Iterable[Depth | InputError]:
        for frame in thinned(frames, _FRAMES_TRIED):
            try:
                yield cleaned(frame, unit_mm, camera)
            except InputError as error:
                yield error

    _check_unit(poser, read, camera, depth_scale, "depth_scale")


def credible_hands(poser: Poser, frames: Iterable[Depth | InputError], camera: Camera) -> Iterator[Hand]:
    """Each frame is taken on its own."""
    hands = (_hand_in(poser, depth_mm, camera) for depth_mm in frames if not isinstance(depth_mm, InputError))
    return (hand for hand in hands if hand and is_credible(hand))


def is_credible(hand: Hand) -> bool:
    """A body or an arm at the wrong scale can fit well, but the network is not sure of it. NaN counts for it."""
    fits_badly = hand.fit_mm > _WORST_FIT_MM or hand.overlap < _LEAST_OVERLAP
    is_unsure = hand.confidence.mean() < _LEAST_CONFIDENCE
    return not (fits_badly or is_unsure) and _HUMAN_SIZES[0] < _size(hand) < _HUMAN_SIZES[1]


def _check_unit(poser: Poser, read: Reader, camera: Camera, depth_scale: float | None, option: str) -> None:
    """Raise if the frames show an adult's hand at another common unit, and hardly any hand at their own."""

    def sizes(unit_mm: float | None) -> Iterable[float]:
        return map(_size, credible_hands(poser, read(unit_mm), camera))

    if (found := len(list(islice(sizes(depth_scale), _ENOUGH_HANDS)))) == _ENOUGH_HANDS:
        return
    used_mm = depth_scale or camera.unit_mm or 1.0
    others = {unit: list(sizes(unit)) for unit in _COMMON_UNITS_MM if max(unit / used_mm, used_mm / unit) > _TOLD_APART}
    rivals = {unit: median(seen) for unit, seen in others.items() if len(seen) > 2 * found}
    if adult := [unit for unit, size in rivals.items() if _ADULT_SIZES[0] < size < _ADULT_SIZES[1]]:
        likeliest, *rest = sorted(adult, key=lambda unit: abs(np.log(rivals[unit])))
        besides = "".join(f" At {unit:g} it would be {_ADULT_LENGTH_MM * rivals[unit]:.0f} mm." for unit in rest)
        raise InputError(
            f"These frames show no hand of a human size at {used_mm:g} mm a unit, but there is one at {likeliest:g}, "
            f"about {_ADULT_LENGTH_MM * rivals[likeliest]:.0f} mm long.{besides} "
            f"Look up your camera's millimetres in one unit, and give it as {option}."
        )


@torch.inference_mode()
@full_precision
def _hand_in(poser: Poser, depth_mm: Depth, camera: Camera) -> Hand | None:
    return Follower(poser, camera)(undistorted(depth_mm, camera))


def _size(hand: Hand) -> float:
    """Against an adult's, from the mesh's area, which hardly depends on the pose."""
    a, b, c = hand.vertices_xyz_mm[hand.faces].transpose(1, 0, 2)
    return float(np.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 / _ADULT_AREA_MM2))
