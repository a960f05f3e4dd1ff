"""Checks the unit of a recording's depth against the one thing in it whose size is known: the hand."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median

import numpy as np

from handlab.errors import InputError
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, cleaned
from handlab.sequences import subsampled
from handlab.tracking.results import Hand

FRAMES_TRIED = 8
_COMMON_UNITS_MM = (1.0, 0.5, 0.25, 0.125, 0.1, 0.2, 10.0)
_ENOUGH_HANDS, _FEWEST_TRIED, _PATIENCE = 2, 3, 200
# The fitted mesh's area, for the middling adult of six real recordings, and that hand from wrist to fingertip.
_ADULT_AREA_MM2, _ADULT_LENGTH_MM = 51_000, 190
_HUMAN_SIZES, _ADULT_SIZES = (0.6, 1.35), (0.78, 1.27)
_TOLD_APART = 1.5  # people's hands differ too much to choose between units that are closer than this ratio
_WORST_FIT_MM, _LEAST_OVERLAP, _LEAST_CONFIDENCE = 5.0, 0.8, 0.4


class UnitError(InputError):
    """It is true of a whole recording, so no other frame is worth trying."""


class UnitCheck:
    """Watches frames until it has seen credible hands in them, or else tries them at other units.

    Args:
        find: The hand in one frame, taken on its own.
        is_live: Try them only at the first hand that is not credible, since an empty room is no reason to stall.
    """

    def __init__(
        self, find: Callable[[Depth], Hand | None], camera: Camera, depth_scale: float | None, is_live: bool = False
    ) -> None:
        self._find, self._camera, self._depth_scale, self._is_live = find, camera, depth_scale, is_live
        self._kept: list[np.ndarray] = []
        self._seen, self._credible, self._stride, self._is_tried = 0, 0, 1, False

    def watch(self, pixels: np.ndarray, hands: Sequence[Hand]) -> None:
        self._credible += any(map(is_credible, hands))
        if self._credible >= _ENOUGH_HANDS:
            self._kept = []
            return
        if self._seen % self._stride == 0:
            self._kept.append(np.array(pixels))
        if len(self._kept) == 2 * FRAMES_TRIED:  # so they stay evenly spread, however long the stream
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._seen += 1
        is_doubtful = bool(hands) and not self._credible and self._seen >= _FEWEST_TRIED
        if not self._is_tried and (is_doubtful if self._is_live else self._seen == _PATIENCE):
            self._is_tried = True
            self.finish()

    def finish(self) -> None:
        if self._kept and self._credible < self._seen:
            self.verify(self._kept)

    def verify(self, frames: Sequence[np.ndarray]) -> None:
        """Raise if the frames show an adult's hand at another common unit, and hardly any hand at their own."""
        if (found := len(list(islice(self.hands(frames, self._depth_scale), _ENOUGH_HANDS)))) == _ENOUGH_HANDS:
            return
        used_mm = self._depth_scale or self._camera.unit_mm or 1.0
        others = [unit for unit in _COMMON_UNITS_MM if max(unit / used_mm, used_mm / unit) > _TOLD_APART]
        sizes = {unit: list(map(_size, self.hands(frames, unit))) for unit in others}
        # At a wrong unit an arm or a head can pass for a hand, but only now and then.
        enough = max(2 * found + 1, max(map(len, sizes.values())) / 2)
        rivals = {unit: median(seen) for unit, seen in sizes.items() if len(seen) >= enough}
        if adult := [unit for unit, size in rivals.items() if _ADULT_SIZES[0] < size < _ADULT_SIZES[1]]:
            likeliest, *rest = sorted(adult, key=lambda unit: abs(np.log(rivals[unit])))
            besides = "".join(f" At {unit:g} it would be {_ADULT_LENGTH_MM * rivals[unit]:.0f} mm." for unit in rest)
            raise UnitError(
                f"These frames show no hand of a human size at {used_mm:g} mm a unit, but there is one at "
                f"{likeliest:g}, about {_ADULT_LENGTH_MM * rivals[likeliest]:.0f} mm long.{besides} Look up your "
                "camera's millimetres in one unit, and give it as --depth-scale, or in Python as depth_scale."
            )

    def hands(self, frames: Sequence[np.ndarray], unit_mm: float | None) -> Iterator[Hand]:
        """The credible ones in a few of the frames."""
        for pixels in subsampled(frames, FRAMES_TRIED):
            with suppress(InputError):  # no scene has those depths in that unit
                if (hand := self._find(cleaned(pixels, unit_mm, self._camera))) and is_credible(hand):
                    yield hand


def is_credible(hand: Hand) -> bool:
    """A body or an arm at the wrong scale can fit well, but the network is not sure of it. NaN counts for it."""
    fits_badly = hand.fit_mm > _WORST_FIT_MM or hand.overlap < _LEAST_OVERLAP
    is_unsure = hand.confidence.mean() < _LEAST_CONFIDENCE
    return not (fits_badly or is_unsure) and _HUMAN_SIZES[0] < _size(hand) < _HUMAN_SIZES[1]


def _size(hand: Hand) -> float:
    """Against an adult's, from the mesh's area, which hardly depends on the pose."""
    a, b, c = hand.vertices_xyz_mm[hand.faces].transpose(1, 0, 2)
    return float(np.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 / _ADULT_AREA_MM2))
