"""Estimators: a network on its device, from which come trackers, and answers for single frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, overload

import numpy as np
import torch
from numpy.typing import ArrayLike

from handlab.errors import InputError
from handlab.gestures import NAMES
from handlab.inference.backends import TorchDepthBackend, TorchPhotoBackend
from handlab.inference.networks import load_depth_network, load_pose_network
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.detector.inference import packaged_detector
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.gesture.network import GestureNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.sensing.cameras import Camera, CameraLike, as_camera
from handlab.sensing.patches import Box
from handlab.tracking.backends import Detector
from handlab.tracking.photos import PhotoTracker
from handlab.tracking.results import Gesture, Hand, HandCount, Keypoints, SideChoice
from handlab.tracking.tracker import HandTracker
from handlab.tracking.units import UnitCheck, is_credible

BoxLike = Sequence[float] | None
Stack = np.ndarray[tuple[int, int, int], Any]


class HandEstimator:
    """Finds hands in depth frames.

    Args:
        network: Any method's. One without a hand model has the packaged network find, follow and mesh the hand for it.
        fast: One crop a frame, in place of four turned ones and fitting the mesh to the frame.
        detector: Proposes and segments hands. The packaged one by default.
    """

    def __init__(
        self, network: DepthNetwork, device: str = "cpu", fast: bool = False, detector: Detector | None = None
    ) -> None:
        self.backend, self.detector = TorchDepthBackend(network, device), detector or packaged_detector(str(device))
        self.network, self.fast, self.has_mesh = network.eval(), fast, isinstance(network, DSFNetwork)
        self.skeleton = network.skeleton
        self.joint_names: tuple[str, ...] = network.skeleton.joints

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str = "cpu", fast: bool = False) -> "HandEstimator":
        return cls(load_depth_network(weights), device, fast)

    def tracker(
        self,
        camera: CameraLike,
        hand: SideChoice = "auto",
        depth_scale: float | None = None,
        box: BoxLike = None,
        smooth: bool = False,
        measure_fit: bool | None = None,
        hands: HandCount = 1,
    ) -> HandTracker:
        """For the frames of one sequence, in order. The first arguments are those of a call.

        Args:
            smooth: Steady the joints and the mesh over time.
            measure_fit: Without it `fit_mm` and `overlap` are NaN, and the hands are the same. It takes time, so in
                the fast mode it is off by default.
            hands: The most that `update` gives for a frame, or `all`.
        """
        if hand not in get_args(SideChoice):
            raise InputError(f"hand must be one of {', '.join(get_args(SideChoice))}, not {hand!r}.")
        if hands != "all" and not (isinstance(hands, int) and hands > 0):
            raise InputError(f'hands must be a whole number above 0, or "all", not {hands!r}.')
        if box is not None and (len(box) != 4 or not min(box[2:]) > 0):
            raise InputError(f"box is left, top, width and height in pixels, not {box}.")
        measures, pixels = not self.fast if measure_fit is None else measure_fit, None if box is None else Box(*box)
        return HandTracker(
            self.backend,
            self.detector,
            as_camera(camera),
            hand,
            depth_scale,
            pixels,
            smooth,
            self.fast,
            measures,
            hands,
        )

    def unit_check(self, camera: Camera, depth_scale: float | None) -> UnitCheck:
        return UnitCheck(self.tracker(camera).find_alone, camera, depth_scale)

    @overload
    def __call__(
        self,
        depth_mm: Stack | Sequence[np.ndarray],
        camera: CameraLike,
        hand: SideChoice = ...,
        depth_scale: float | None = ...,
        previous: None = ...,
        box: BoxLike = ...,
    ) -> list[Hand | None]: ...

    @overload
    def __call__(
        self,
        depth_mm: ArrayLike,
        camera: CameraLike,
        hand: SideChoice = ...,
        depth_scale: float | None = ...,
        previous: Hand | None = ...,
        box: BoxLike = ...,
    ) -> Hand | None: ...

    def __call__(
        self,
        depth_mm: Any,
        camera: CameraLike,
        hand: SideChoice = "auto",
        depth_scale: float | None = None,
        previous: Hand | None = None,
        box: BoxLike = None,
    ) -> Hand | list[Hand | None] | None:
        """The hand in an H x W frame, or None if there is none. A batch of frames gives a list, each on its own.

        Args:
            depth_mm: Integer millimetres, or float metres or millimetres. Zero and NaN mean no reading.
            camera: A preset's name, a calibration file, or fx, fy, cx and cy.
            hand: How the hand looks in the image. A hand of the other side is passed over.
            depth_scale: Millimetres in one unit of `depth_mm`, for other units.
            previous: The result for the frame before, from which the hand is followed. `tracker` remembers more.
            box: Left, top, width and height of the pixels in which the hand is.
        """
        camera, is_batch, hands = as_camera(camera), _is_batch(depth_mm), []
        frames = depth_mm if is_batch else [depth_mm]
        for frame in frames:
            tracker = self.tracker(camera, hand, depth_scale, box, measure_fit=True)
            if previous and not is_batch:
                tracker.resume(previous)
            hands.append(tracker(frame))
        if previous is None and any(hands) and not any(map(is_credible, filter(None, hands))):
            self.unit_check(camera, depth_scale).verify(frames)
        return hands if is_batch else hands[0]


class PhotoEstimator:
    """Finds the hand or person in colour photos."""

    def __init__(self, network: ColourNetwork, device: str = "cpu") -> None:
        self.network, self.backend, self.skeleton = network, TorchPhotoBackend(network, device), network.skeleton
        self.joint_names: tuple[str, ...] = network.skeleton.joints

    @classmethod
    def load(cls, weights: str | Path, device: str = "cpu") -> "PhotoEstimator":
        if not isinstance(network := load_pose_network(weights), ColourNetwork):
            raise InputError(f"{weights} reads depth frames, not photos. Open it with handlab.load.")
        return cls(network, device)

    def tracker(self, box: BoxLike = None) -> PhotoTracker:
        """For the frames of one video, in order."""
        return PhotoTracker(self.backend, box)

    def __call__(self, photo: ArrayLike, box: BoxLike = None, after: Keypoints | None = None) -> Keypoints | None:
        """The subject in (H, W, 3) RGB bytes, or None where there is none.

        Args:
            box: X, Y, width and height around it. With none, the whole photo is searched.
            after: The answer for the frame before, in a video. The subject is looked for there first.
        """
        return self.tracker().find(photo, box, after)


class GestureEstimator:
    """Names whole sequences of skeletons. It needs no memory, so it is its own tracker."""

    def __init__(self, network: GestureNetwork) -> None:
        self.network = network

    @torch.inference_mode()
    def update(self, joints_xyz_mm: np.ndarray, time_s: float | None = None) -> list[Gesture]:
        """For (T, 22, 3) joints, sheared if the network's were."""
        (shares,) = self.network.probabilities(
            torch.from_numpy(joints_xyz_mm)[None], torch.tensor([len(joints_xyz_mm)])
        )
        return [Gesture(NAMES[len(shares)][int(shares.argmax())], float(shares.max()))]


def _is_batch(frames: Any) -> bool:
    if isinstance(frames, list | tuple):
        return not frames or np.ndim(frames[0]) >= 2
    return np.ndim(frames) == 4 or (np.ndim(frames) == 3 and np.shape(frames)[-1] > 4)
