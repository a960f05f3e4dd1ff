"""From depth frames to joints and meshes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args, overload

import numpy as np
import torch
from numpy.typing import ArrayLike

from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.precision import full_precision
from handlab.inference.following import Follower
from handlab.inference.hands import Hand, SideChoice
from handlab.inference.networks import load_depth_network
from handlab.inference.posing import Poser
from handlab.inference.smoothing import Smoother
from handlab.inference.units import check_unit_of_arrays, is_credible
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.pose_network import PoseNetwork
from handlab.methods.weight_files import PACKAGED
from handlab.sensing.cameras import Camera, CameraLike, as_camera
from handlab.sensing.finder import Box
from handlab.sensing.frames import Depth, cleaned
from handlab.sensing.lenses import to_pixels, undistorted

_DOUBTFUL_FRAMES = 3
BoxLike = Sequence[float] | None
Stack = np.ndarray[tuple[int, int, int], Any]


class HandEstimator:
    """Finds the hand in depth frames.

    Args:
        network: Any method's. One without a hand model has the packaged network find, follow and mesh the hand for it.
        fast: One crop a frame, in place of four turned ones and fitting the mesh to the frame.
    """

    def __init__(self, network: PoseNetwork, device: str = "cpu", fast: bool = False) -> None:
        if torch.device(device).type == "mps":
            raise InputError('The renderer needs operations that MPS lacks. Give device="cpu".')
        self.network, self.fast = network.to(device).eval(), fast
        self.has_mesh = isinstance(network, DSFNetwork)
        self.poser = Poser(network if isinstance(network, DSFNetwork) else DSFNetwork.load(PACKAGED), device)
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
    ) -> "HandTracker":
        """For the frames of one sequence, in order. The first arguments are those of a call.

        Args:
            smooth: Steady the joints and the mesh over time.
            measure_fit: Without it `fit_mm` and `overlap` are NaN, and the hands are the same. It takes as long as
                all the rest of the fast mode, so there it is off by default.
        """
        if hand not in get_args(SideChoice):
            raise InputError(f"hand must be one of {', '.join(get_args(SideChoice))}, not {hand!r}.")
        if box is not None and (len(box) != 4 or not min(box[2:]) > 0):
            raise InputError(f"box is left, top, width and height in pixels, not {box}.")
        measures, pixels = not self.fast if measure_fit is None else measure_fit, None if box is None else Box(*box)
        follower = Follower(self.poser, as_camera(camera), hand, pixels, self.fast, measures)
        return HandTracker(self, follower, depth_scale, smooth)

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
            hand: How the hand looks in the image. `auto` takes whichever mirror image the mesh fits better.
            depth_scale: Millimetres in one unit of `depth_mm`, for other units.
            previous: The result for the frame before, from which the hand is followed. `tracker` remembers more.
            box: Left, top, width and height of the pixels in which the hand is.
        """
        camera, is_batch, hands = as_camera(camera), _is_batch(depth_mm), []
        frames = depth_mm if is_batch else [depth_mm]
        for frame in frames:
            tracker = self.tracker(camera, hand, depth_scale, box, measure_fit=True)
            tracker.follower.last = None if is_batch else previous
            hands.append(tracker(frame))
        if previous is None and any(hands) and not any(map(is_credible, filter(None, hands))):
            check_unit_of_arrays(self.poser, frames, camera, depth_scale)
        return hands if is_batch else hands[0]

    def with_own_joints(self, hand: Hand, depth_mm: Depth, camera: Camera) -> Hand:
        """A network with no hand model is shown the crop that it was trained on: upright, at the finder's centre."""
        network, tensor = self.network, self.poser.tensor
        mirrored = tensor([hand.side == "left"]).bool()
        window = CropWindow.around(
            tensor(hand.centre_xyz_mm)[None], tensor([network.cube_mm]), network.aimed, None, mirrored
        )
        crop = window.cut(tensor(depth_mm)[None], tensor(camera.intrinsics), network.crop_size)
        joints = window.xyz_to_sensor(network.locate(crop, window))[0].cpu().numpy()
        confidence = np.full(len(joints), np.nan, np.float32)
        return replace(hand, joints_xyz_mm=joints, joints_uv=to_pixels(joints, camera), confidence=confidence)


class HandTracker:
    """Call it with each frame of a sequence. It stays with one hand, and finds it again when it is lost."""

    def __init__(self, estimator: HandEstimator, follower: Follower, depth_scale: float | None, smooth: bool) -> None:
        self.estimator, self.follower, self.depth_scale = estimator, follower, depth_scale
        self._smoother = Smoother(follower.camera) if smooth else None
        self._doubtful: list[np.ndarray] | None = []  # the frames with a hand, until the unit is settled

    def __call__(self, depth_mm: ArrayLike) -> Hand | None:
        camera = self.follower.camera
        hand = self.on_clean_frame(undistorted(cleaned(depth_mm, self.depth_scale, camera), camera))
        if hand and self._doubtful is not None:
            self._doubtful = None if is_credible(hand) else [*self._doubtful, np.array(depth_mm)]
        if self._doubtful and len(self._doubtful) >= _DOUBTFUL_FRAMES:
            check_unit_of_arrays(self.estimator.poser, self._doubtful, camera, self.depth_scale)
            self._doubtful = None
        return hand

    @torch.inference_mode()
    @full_precision
    def on_clean_frame(self, depth_mm: Depth) -> Hand | None:
        """For a frame that is already in millimetres and straightened."""
        hand = self.follower(depth_mm)
        if hand is not None and not self.estimator.has_mesh:
            hand = self.estimator.with_own_joints(hand, depth_mm, self.follower.camera)
        return self._smoother(hand) if self._smoother else hand


def _is_batch(frames: Any) -> bool:
    if isinstance(frames, list | tuple):
        return not frames or np.ndim(frames[0]) >= 2
    return np.ndim(frames) == 4 or (np.ndim(frames) == 3 and np.shape(frames)[-1] > 4)
