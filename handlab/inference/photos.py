"""Keypoints in whole photos and videos, from a network that reads one crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from handlab.errors import InputError
from handlab.inference.networks import load_pose_network
from handlab.methods.heatmaps.crop_network import CropNetwork
from handlab.methods.tripose.scale import about_the_pelvis
from handlab.nn.packing import can_be_packed, packed
from handlab.sensing.photo_crops import PhotoWindow
from handlab.sensing.photos import Photo

Box = Sequence[float] | None
_KEPT, _ALONE = (5, 2, 1, 1), (1, 1, 1)  # candidates that are cropped again, round by round
_SETTLED = 0.05  # of its side: a box that moves less needs no further look
_GUESSES = ((0.75, 1), (0.5, 2), (0.3, 3))  # a box's share of the photo's shorter side, and places along that side
_TURN_DEGREES, _MOST_DISAGREEMENT = 25.0, 0.1  # the second as a share of the box's side
_MOST_PLACES = 6  # along the longer side


@dataclass(frozen=True)
class Keypoints:
    """One hand or person.

    Attributes:
        joints_uv: (K, 2) in the photo's pixels.
        confidence: (K,) from 0 to 1.
        joints_xyz_mm: (K, 3) from the pelvis, for a 3D network: x right, y down, and z along the line of sight.
    """

    joints_uv: NDArray[np.float32]
    confidence: NDArray[np.float32]
    joints_xyz_mm: NDArray[np.float32] | None = None


class PhotoEstimator:
    """Crops, predicts, and crops again around the prediction until the subject is framed as in training."""

    def __init__(self, network: CropNetwork, device: str = "cpu") -> None:
        self.network, self.device = network.to(device).eval(), device
        if can_be_packed(network.architecture.backbone):
            self.network = packed(self.network)
        self.skeleton, self.sizes = network.skeleton, network.architecture

    @classmethod
    def load(cls, weights: str | Path, device: str = "cpu") -> "PhotoEstimator":
        if not isinstance(network := load_pose_network(weights), CropNetwork):
            raise InputError(f"{weights} reads depth frames, not photos. Open it with handlab.load.")
        return cls(network, device)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return self.skeleton.joints

    def __call__(self, photo: ArrayLike, box: Box = None, after: Keypoints | None = None) -> Keypoints | None:
        """The subject in (H, W, 3) RGB bytes, or None where there is none.

        Args:
            box: X, Y, width and height around it. With none, the whole photo is searched.
            after: The answer for the frame before, in a video. The subject is looked for there first.
        """
        photo = np.asarray(photo)
        if photo.ndim != 3 or photo.shape[2] != 3 or photo.dtype != np.uint8 or not photo.size:
            raise InputError(f"A photo must be H x W x 3 RGB bytes, not {photo.dtype} of shape {photo.shape}.")
        faintest = self.network.faintest
        if after is not None and (found := self._settled(photo, [self._around(after)], _ALONE, faintest)):
            return found
        if box is None:
            found = self._settled(photo, _guesses(photo), _KEPT, faintest)
            return found if found and (self.network.has_depth or self._holds_when_turned(photo, found)) else None
        return self._settled(photo, [_in_box(box, photo)], _ALONE, faintest / 2)  # the user says that it is there

    def _settled(
        self, photo: Photo, boxes: list[PhotoWindow], kept: Sequence[int], faintest: float
    ) -> Keypoints | None:
        found = self.surest_first(photo, boxes)
        for count in kept:
            earlier, boxes = boxes, [self._around(candidate) for candidate in found[:count]]
            if len(earlier) == 1 and np.allclose(earlier[0][:3], boxes[0][:3], 0, _SETTLED * boxes[0].side):
                break
            found = self.surest_first(photo, boxes)
        return found[0] if found[0].confidence.mean() >= faintest else None

    def _holds_when_turned(self, photo: Photo, found: Keypoints) -> bool:
        """A heatmap network can be sure of a hand in a face, but seldom of the same one from two angles."""
        box = self._around(found)
        left, right = self.surest_first(photo, [box._replace(degrees=way * _TURN_DEGREES) for way in (-1, 1)])
        return np.linalg.norm(left.joints_uv - right.joints_uv, axis=1).mean() <= _MOST_DISAGREEMENT * box.side

    def _around(self, found: Keypoints) -> PhotoWindow:
        """One stray joint would blow the box up, so the faintest do not count."""
        box = PhotoWindow.around(found.joints_uv[found.confidence >= 0.3 * np.median(found.confidence)])
        return box._replace(side=max(self.network.box_over_joints * box.side, 4.0))

    @torch.inference_mode()
    def surest_first(self, photo: Photo, boxes: Sequence[PhotoWindow]) -> list[Keypoints]:
        """One look at each box."""
        windows, size = [box.scaled(self.sizes.padding) for box in boxes], self.sizes.crop_size
        pixels = torch.from_numpy(np.stack([window.cut(photo, size) for window in windows])).to(self.device)
        joints, confidence = (values.cpu() for values in self.network.locate(pixels))
        joints_uv = [window.to_photo(uv, size) for window, uv in zip(windows, joints[..., :2].numpy(), strict=True)]
        joints_xyz_mm = about_the_pelvis(joints).numpy() if self.network.has_depth else [None] * len(windows)
        found = map(Keypoints, joints_uv, confidence.numpy(), joints_xyz_mm)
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
