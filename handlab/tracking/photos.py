"""Keypoints in whole photos and videos, from a network that reads one crop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from handlab.errors import InputError
from handlab.sensing.photo_crops import PhotoWindow
from handlab.sensing.photos import Photo
from handlab.tracking.backends import PhotoBackend
from handlab.tracking.results import Keypoints

Box = Sequence[float] | None
_KEPT, _ALONE = (5, 2, 1, 1), (1, 1, 1)  # candidates that are cropped again, round by round
_SETTLED = 0.05  # of its side: a box that moves less needs no further look
_GUESSES = ((0.75, 1), (0.5, 2), (0.3, 3))  # a box's share of the photo's shorter side, and places along that side
_TURN_DEGREES, _MOST_DISAGREEMENT = 25.0, 0.1  # the second as a share of the box's side
_MOST_PLACES = 6  # along the longer side


class PhotoTracker:
    """Crops, predicts, and crops again around the prediction until the subject is framed as in training.

    Args:
        box: Holds until the subject is first found.
    """

    def __init__(self, backend: PhotoBackend, box: Box = None) -> None:
        self.backend, self.box, self._tracks = backend, box, 0
        self.last: Keypoints | None = None

    def update(self, photo: ArrayLike, time_s: float | None = None) -> list[Keypoints]:
        """The subject in the sequence's next frame, if there is one. It keeps its track until it is lost."""
        if (found := self.find(photo, self.box, self.last)) is None:
            self.last = None
            return []
        self._tracks += self.last is None
        self.last, self.box = replace(found, track=self._tracks - 1, time_s=time_s), None
        return [self.last]

    def find(self, photo: ArrayLike, box: Box, after: Keypoints | None) -> Keypoints | None:
        photo = np.asarray(photo)
        if photo.ndim != 3 or photo.shape[2] != 3 or photo.dtype != np.uint8 or not photo.size:
            raise InputError(f"A photo must be H x W x 3 RGB bytes, not {photo.dtype} of shape {photo.shape}.")
        faintest = self.backend.faintest
        if after is not None and (found := self._settled(photo, [self._around(after)], _ALONE, faintest)):
            return found
        if box is None:
            found = self._settled(photo, _guesses(photo), _KEPT, faintest)
            return found if found and (self.backend.has_depth or self._holds_when_turned(photo, found)) else None
        return self._settled(photo, [_in_box(box, photo)], _ALONE, faintest / 2)  # the user says that it is there

    def _settled(
        self, photo: Photo, boxes: list[PhotoWindow], kept: Sequence[int], faintest: float
    ) -> Keypoints | None:
        found = self.predict_boxes(photo, boxes)
        for count in kept:
            earlier, boxes = boxes, [self._around(candidate) for candidate in found[:count]]
            if len(earlier) == 1 and np.allclose(earlier[0][:3], boxes[0][:3], 0, _SETTLED * boxes[0].side):
                break
            found = self.predict_boxes(photo, boxes)
        return found[0] if found[0].confidence.mean() >= faintest else None

    def _holds_when_turned(self, photo: Photo, found: Keypoints) -> bool:
        """A heatmap network can be sure of a hand in a face, but seldom of the same one from two angles."""
        box = self._around(found)
        left, right = self.predict_boxes(photo, [box._replace(degrees=way * _TURN_DEGREES) for way in (-1, 1)])
        return np.linalg.norm(left.joints_uv - right.joints_uv, axis=1).mean() <= _MOST_DISAGREEMENT * box.side

    def _around(self, found: Keypoints) -> PhotoWindow:
        """One stray joint would blow the box up, so the faintest do not count."""
        box = PhotoWindow.around(found.joints_uv[found.confidence >= 0.3 * np.median(found.confidence)])
        return box._replace(side=max(self.backend.box_over_joints * box.side, 4.0))

    def predict_boxes(self, photo: Photo, boxes: Sequence[PhotoWindow]) -> list[Keypoints]:
        """One crop of each, with the surest answer first."""
        windows, size = [box.scaled(self.backend.padding) for box in boxes], self.backend.crop_size
        crop_uv, confidence, joints_xyz_mm = self.backend.predict(np.stack([w.cut(photo, size) for w in windows]))
        joints_uv = [window.to_photo(uv, size) for window, uv in zip(windows, crop_uv, strict=True)]
        found = map(Keypoints, joints_uv, confidence, [None] * len(boxes) if joints_xyz_mm is None else joints_xyz_mm)
        return sorted(found, key=lambda candidate: -candidate.confidence.mean())


def _in_box(box: Sequence[float], photo: Photo) -> PhotoWindow:
    (left, top, width, height), (rows, columns) = box, photo.shape[:2]
    if min(width, height, left + width, top + height, columns - left, rows - top) <= 0:
        raise InputError(f"The box {','.join(f'{side:g}' for side in box)} is not within {columns} x {rows} pixels.")
    return PhotoWindow(left + width / 2, top + height / 2, max(width, height))


def _guesses(photo: Photo) -> list[PhotoWindow]:
    height, width = photo.shape[:2]
    shorter, boxes = min(height, width), []
    for share, places in _GUESSES:
        across, down = (min(round(places * side / shorter), _MOST_PLACES) for side in (width, height))
        centres = ((width * (u + 0.5) / across, height * (v + 0.5) / down) for u in range(across) for v in range(down))
        boxes += [PhotoWindow(u, v, share * shorter) for u, v in centres]
    return boxes
