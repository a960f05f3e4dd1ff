"""Where a network in training is shown a scene."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.scenes import Scenes
from handlab.methods.detector.network import RANGE_MM, propose
from handlab.methods.detector.targets import ASIDE_MM, GLIMPSED_MM2, PLAIN_MM2, hand_areas_mm2

PROPOSALS = 4
_FRAME_SIZE = (80, 112)
_MISPLACED_MM = 18.0  # along each axis


class Look(NamedTuple):
    """(B, H, W) readings and labels of scenes, and the (B, 4) intrinsics that they were rendered with."""

    depth_mm: Tensor
    labels: Tensor
    intrinsics: Tensor


def frame_of(scenes: Scenes, focal: float, rng: Rng) -> Look:
    """A part of the sensor's picture, which mostly has the first hand in it."""
    count, hand = len(scenes.field), scenes.centres[:, 0]
    ray = (hand[:, :2] / hand[:, 2:]).where(scenes.in_field(hand)[:, None], 0)
    size = constant(_FRAME_SIZE[::-1], hand)
    principal = size * (0.5 + rng.uniform(-0.3, 0.3, count, 2)) - focal * ray
    intrinsics = F.pad(principal, (2, 0), value=focal)
    return Look(*scenes.render(intrinsics, _FRAME_SIZE, rng), intrinsics)


def misplaced(scenes: Scenes, rng: Rng) -> Tensor:
    """(B, 2, 3) the first person's hands, about as far off as a proposal or a track is."""
    return scenes.centres[:, :2] + rng.normal(_MISPLACED_MM, len(scenes.field), 2, 3)


@full_precision
def mistakes(scenes: Scenes, frame: Look, heat_logits: Tensor) -> Tensor:
    """(B, 2, 3) the two hottest proposals that are not on a hand."""
    points, heat = propose(heat_logits, frame.depth_mm, frame.intrinsics, PROPOSALS)
    to_hands = torch.cdist(points, scenes.centres).where(hand_areas_mm2(*frame)[:, None] > GLIMPSED_MM2, torch.inf)
    return points.gather(1, (heat * (to_hands.amin(2) > ASIDE_MM)).topk(2).indices[..., None].expand(-1, -1, 3))


def places_to_look(scenes: Scenes, frame: Look, heat_logits: Tensor, rng: Rng) -> tuple[Tensor, Tensor]:
    """Two (B, 3) places: the first hand, and mostly the second. Mistakes stand in for those that are not in view."""
    hands, (worst, next_worst) = misplaced(scenes, rng), mistakes(scenes, frame, heat_logits).unbind(1)
    is_seen = (hand_areas_mm2(*frame)[:, :2] > PLAIN_MM2) & (hands[..., 2] > RANGE_MM[0])
    first = torch.where(is_seen[:, :1], hands[:, 0], torch.where(is_seen[:, 1:], hands[:, 1], next_worst))
    return first, torch.where(is_seen.all(1, keepdim=True) & rng.chance(0.7, len(hands), 1), hands[:, 1], worst)
