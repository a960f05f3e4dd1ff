"""The parts that a pixel of a hand can show."""

from enum import IntEnum

import torch
from torch import Tensor

from handlab.hand.model.skinning import HandModel


class Part(IntEnum):
    """Those after `FOREARM` are the hand."""

    OTHER = 0
    FOREARM = 1
    PALM = 2
    BACK = 3
    THUMB = 4
    INDEX = 5
    MIDDLE_AND_RING = 6
    PINKY = 7


_DIGITS = (Part.INDEX, Part.MIDDLE_AND_RING, Part.PINKY, Part.MIDDLE_AND_RING, Part.THUMB)  # in joint order


def face_parts(hand: HandModel) -> Tensor:
    """(F,) the `Part` of each face, by the joint that moves it most and the way it faces at rest."""
    a, b, c = hand.template[hand.faces].unbind(1)
    joint, digits = hand.skin_weights[hand.faces].sum(1).argmax(1), hand.faces.new_tensor(_DIGITS)
    side = torch.where(torch.linalg.cross(b - a, c - a)[:, 1] < 0, Part.PALM, Part.BACK)
    return torch.where(joint == 0, side, digits[(joint - 1) // 3])
