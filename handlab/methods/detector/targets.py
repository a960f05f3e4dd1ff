"""What a detector should say of rendered scenes."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.precision import full_precision
from handlab.hand.model.regions import Part
from handlab.hand.synthesis.scenes import HANDS, Scenes
from handlab.ops.pinhole import depth_to_points

# A hand is there if this much of it is seen this near, and is not if less or farther. Between them, either will do.
PLAIN_MM2, GLIMPSED_MM2 = 3500.0, 400.0
CENTRED_MM, ASIDE_MM = 70.0, 110.0
_HEAT_SPREAD_MM = 22.0


class Subject(NamedTuple):
    """The hand in view that is nearest to each of B places.

    Attributes:
        hand: (B,) its number in the scene.
        is_left: (B,).
        is_there: (B,) it is plainly at that place.
        is_absent: (B,) no hand is.
        parts: (B, H, W) the `Part` of it that each pixel shows.
    """

    hand: Tensor
    is_left: Tensor
    is_there: Tensor
    is_absent: Tensor
    parts: Tensor


def hand_areas_mm2(depth_mm: Tensor, labels: Tensor, intrinsics: Tensor) -> Tensor:
    """(B, HANDS) how much of each hand a picture shows."""
    pixel_mm2 = (depth_mm.flatten(1) / intrinsics[:, :1]).square()
    by_label = pixel_mm2.new_zeros(len(labels), HANDS * len(Part)).scatter_add_(1, labels.flatten(1), pixel_mm2)
    return by_label.unflatten(1, (HANDS, -1))[..., Part.PALM :].sum(2)


@full_precision
def heat_targets(scenes: Scenes, depth_mm: Tensor, labels: Tensor, intrinsics: Tensor) -> tuple[Tensor, Tensor]:
    """(B, H, W) heat, which is 1 where a hand's surface is nearest its centre, and which pixels count."""
    hand, is_hand = (labels // len(Part)).flatten(1), (labels % len(Part) >= Part.PALM).flatten(1)
    offsets = depth_to_points(depth_mm, intrinsics).flatten(1, 2) - scenes.centres.gather(
        1, hand[..., None].expand(-1, -1, 3)
    )
    squares = offsets.square().sum(-1).where(is_hand, 1e8)
    least = squares.new_full((len(hand), HANDS), 1e8).scatter_reduce_(1, hand, squares, "amin")
    heat = ((least.gather(1, hand) - squares) / (2 * _HEAT_SPREAD_MM**2)).clamp_min_(-20).exp_() * is_hand
    is_plain = (hand_areas_mm2(depth_mm, labels, intrinsics) > PLAIN_MM2) & (least < CENTRED_MM**2)
    return heat.view_as(depth_mm), (is_plain.gather(1, hand) | ~is_hand).view_as(depth_mm) & (depth_mm > 0)


def subject_at(scenes: Scenes, places: Tensor, depth_mm: Tensor, labels: Tensor, intrinsics: Tensor) -> Subject:
    """In pictures that were rendered around (B, 3) places."""
    areas = hand_areas_mm2(depth_mm, labels, intrinsics)
    distance, hand = (scenes.centres - places[:, None]).norm(dim=-1).where(areas > GLIMPSED_MM2, torch.inf).min(1)
    is_its = F.one_hot(hand, HANDS).bool()
    is_there = (distance < CENTRED_MM) & ((areas * is_its).sum(1) > PLAIN_MM2)
    parts = labels - hand[:, None, None] * len(Part)
    parts = parts * ((parts > 0) & (parts < len(Part)))
    return Subject(hand, (scenes.is_left & is_its).any(1), is_there, distance > ASIDE_MM, parts)
