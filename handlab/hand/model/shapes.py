"""Ways in which real hands differ that a hand model's own shape space may lack."""

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.meshes import vertex_normals
from handlab.hand.model.assets import HandAssets

# One standard deviation of each.
_DIGIT_GROWTH = (0.025, 0.02, 0.06, 0.025, 0.05)  # in joint order: index, middle, pinky, ring, thumb
_FINGER_PLUMPNESS_MM, _PALM_PLUMPNESS_MM = 0.6, 1.2
_BREADTH = 0.035


def with_wider_shapes(hand: HandAssets) -> HandAssets:
    """The hand with eight more shape directions: each digit's length, two kinds of plumpness, and breadth."""
    lengths = [growth * digit_stretch(hand, digit) for digit, growth in enumerate(_DIGIT_GROWTH)]
    normals, on_palm = vertex_normals(hand.template, hand.faces), hand.skin_weights[:, [0, 13]].sum(1, keepdim=True)
    plumpness = [_FINGER_PLUMPNESS_MM * (1 - on_palm) * normals, _PALM_PLUMPNESS_MM * on_palm * normals]
    breadth = _BREADTH * hand.template * torch.tensor([0, 0, 1])
    added = torch.stack([*lengths, *plumpness, breadth]).mT
    return hand._replace(shape_directions=torch.cat([hand.shape_directions, added]))


def digit_stretch(hand: HandAssets, digit: int) -> Tensor:
    """(V, 3) the move that doubles the length of one digit, counted in joint order."""
    base, joints = 1 + 3 * digit, hand.joint_regressor @ hand.template
    axis = F.normalize(joints[base + 2] - joints[base], dim=0)
    along = ((hand.template - joints[base]) @ axis).relu() * hand.skin_weights[:, base : base + 3].sum(1)
    return along[:, None] * axis
