"""The detector on single frames: arrays in, its networks on their device, arrays out."""

from functools import cache
from threading import Lock

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from handlab.geometry.masks import isolated
from handlab.geometry.precision import full_precision
from handlab.methods.detector.network import RANGE_MM, DetectorNetwork, Segmentation, propose
from handlab.methods.weight_files import PACKAGED
from handlab.nn.fusing import fuse_for_inference
from handlab.sensing.cameras import Camera
from handlab.sensing.centres import centre_of
from handlab.sensing.depth import Depth
from handlab.sensing.patches import Patch, cut_patch
from handlab.tracking.backends import Proposal, Segment
from handlab.tracking.results import Points

_MOST_PROPOSALS, _LEAST_HEAT = 8, 0.17
_WIDEST_RAY = 2.5  # x / z and y / z: a field of view of 136 degrees
_REACH_MM, _FINEST_MM = 190.0, 1.0
_OFF_CENTRE_MM, _POINTS_A_CENTRE = 35.0, 2000

_building = Lock()


class TorchDetector:
    """A `Detector`."""

    def __init__(self, network: DetectorNetwork, device: str = "cpu") -> None:
        self._network, self._device = fuse_for_inference(network.to(device)), torch.device(device)

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self._device)[None]

    @torch.inference_mode()
    @full_precision
    def propose(self, depth_mm: Depth, camera: Camera) -> list[Proposal]:
        focal, (height, width) = self._network.architecture.focal, depth_mm.shape
        (rows, cy), (columns, cx) = (
            _resampled(height, camera.fy, camera.cy, focal),
            _resampled(width, camera.fx, camera.cx, focal),
        )
        if not (small := depth_mm[rows][:, columns]).any():
            return []
        frame = self._tensor(small)
        points, heat = propose(self._network.heat(frame), frame, self._tensor([focal, focal, cx, cy]), _MOST_PROPOSALS)
        found = map(Proposal, points[0].cpu().numpy(), heat[0].tolist())
        return [proposal for proposal in found if proposal.heat > _LEAST_HEAT]

    def segment(self, depth_mm: Depth, camera: Camera, place_xyz_mm: Points, mirrors: bool = False) -> Segment | None:
        """A hand that turns out to be well off the place is looked at once more, from its own centre."""
        segment = self._segment(depth_mm, camera, place_xyz_mm, mirrors)
        if segment and np.linalg.norm(segment.centre_xyz_mm - place_xyz_mm) > _OFF_CENTRE_MM:
            return self._segment(depth_mm, camera, segment.centre_xyz_mm, mirrors)
        return segment

    @torch.inference_mode()
    @full_precision
    def _segment(self, depth_mm: Depth, camera: Camera, place_xyz_mm: Points, mirrors: bool) -> Segment | None:
        if place_xyz_mm[2] < RANGE_MM[0]:
            return None
        scene, network = _patch_at(depth_mm, camera, place_xyz_mm), self._network
        depth, intrinsics, place = map(self._tensor, scene)
        window = network.window(place)
        crop = window.cut(depth, intrinsics, network.architecture.crop_size)
        said = network.segment(torch.cat([crop, crop.flip(2)]) if mirrors else crop)
        if mirrors:
            (presence, left, parts), flipped = said, said.parts[1:].flip(3)
            said = Segmentation(presence.mean(0, keepdim=True), (left[:1] - left[1:]) / 2, (parts[:1] + flipped) / 2)
        hand, limb = isolated(depth, intrinsics, window, crop, torch.cat([said.hand, said.limb])).cpu().numpy()
        if (centre := centre_of(scene._replace(depth_mm=hand).points(_POINTS_A_CENTRE))) is None:
            return None
        patches = (Patch(pixels, scene.intrinsics, centre) for pixels in (hand, limb, scene.depth_mm))
        return Segment(float(said.presence), float(said.left), *patches)

    def likeliest_right_hand(self, depth_mm: Depth, camera: Camera, least_confidence: float) -> Segment | None:
        """For a dataset's frames, in which one hand is meant and is made to look like a right hand."""
        segments = filter(None, (self.segment(depth_mm, camera, place) for place, _ in self.propose(depth_mm, camera)))
        hands = (segment for segment in segments if expit(segment.presence) >= least_confidence)
        return max(hands, key=lambda hand: expit(hand.presence) * (1 + expit(-hand.left)), default=None)


@cache
def packaged_detector(device: str = "cpu") -> TorchDetector:
    # Building it must not change what a seed gives afterwards, even if a cache's threads all ask for it at once.
    with _building, torch.random.fork_rng(devices=[]):
        return TorchDetector(DetectorNetwork.load(PACKAGED), device)


def _resampled(length: int, own_focal: float, principal: float, focal: float) -> tuple[np.ndarray, float]:
    """Which rows or columns make a picture of another focal length, and its principal point."""
    reach = round(_WIDEST_RAY * focal)
    steps = np.arange(-reach, reach + 1)
    pixels = np.round(steps * (own_focal / focal) + principal).astype(int)
    is_inside = (pixels >= 0) & (pixels < length)
    return pixels[is_inside], -float(steps[is_inside.argmax()])


def _patch_at(depth_mm: Depth, camera: Camera, place_xyz_mm: Points) -> Patch:
    """With no more pixels than a crop can use. Off the axis, a cube covers more of the frame."""
    stride = max(int(_FINEST_MM * camera.fx / place_xyz_mm[2]), 1)
    reach_mm = _REACH_MM * float(np.linalg.norm(place_xyz_mm) / place_xyz_mm[2])
    return cut_patch(
        depth_mm[::stride, ::stride], Camera(*np.divide(camera.intrinsics, stride)), place_xyz_mm, reach_mm
    )
