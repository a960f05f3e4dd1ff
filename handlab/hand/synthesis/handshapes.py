"""Named handshapes: those of finger-spelling, counting and pointing, which a prior of coupled joints seldom reaches."""

import torch
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.rng import Rng

# Degrees of flexion at a finger's three joints.
_OUT, _FOLDED, _FLAT_FOLDED, _DRAPED = (2, 2, 2), (76, 98, 55), (78, 100, 20), (58, 80, 35)
_HOOKED, _CLAWED, _CURVED, _ROUND = (8, 75, 55), (22, 98, 62), (22, 42, 28), (42, 58, 34)
_BENT, _LEANING, _RAISED, _TUCKED = (68, 4, 4), (18, 2, 2), (-10, 6, 8), (42, 98, 55)
# Degrees of spread of index, middle, ring and pinky, towards the thumb.
_CLOSED, _APART, _FORKED, _CROSSED = (-6, 0, 6, 13), (12, 0, -11, -20), (12, -9, 5, 12), (-19, 11, 6, 12)
# Degrees of the thumb's base flexion and spread, and of flexion at its two other joints.
_AWAY, _BESIDE, _ACROSS, _OPPOSED = (-34, -16, -4, -12), (0, -24, 12, 2), (-5, 20, 45, 60), (22, 8, 8, 12)
_PINCHING, _IN_PALM = (13, 8, 17, 22), (14, 20, 42, 35)

HANDSHAPES = {
    "A": ((_FLAT_FOLDED,) * 4, _CLOSED, _BESIDE),
    "B": ((_OUT,) * 4, _CLOSED, _IN_PALM),
    "C": ((_CURVED,) * 4, _CLOSED, _OPPOSED),
    "D": ((_OUT, _ROUND, _ROUND, _ROUND), _CLOSED, _PINCHING),
    "E": ((_CLAWED,) * 4, _CLOSED, _ACROSS),
    "F": ((_ROUND, _OUT, _OUT, _OUT), _APART, _PINCHING),
    "G": ((_BENT, _FOLDED, _FOLDED, _FOLDED), _CLOSED, _OPPOSED),
    "I": ((_FOLDED, _FOLDED, _DRAPED, _OUT), (-6, 0, 6, -8), _ACROSS),
    "K": ((_OUT, _BENT, _FOLDED, _FOLDED), _CLOSED, _PINCHING),
    "L": ((_OUT, _FOLDED, _FOLDED, _FOLDED), _CLOSED, _AWAY),
    "M": ((_DRAPED, _DRAPED, _DRAPED, _FOLDED), _CLOSED, _IN_PALM),
    "O": ((_ROUND,) * 4, _CLOSED, _PINCHING),
    "R": ((_LEANING, _RAISED, _DRAPED, _FOLDED), _CROSSED, _IN_PALM),
    "S": ((_FOLDED,) * 4, _CLOSED, _ACROSS),
    "T": ((_TUCKED, _FOLDED, _FOLDED, _FOLDED), (8, 0, 6, 12), _BESIDE),
    "U": ((_OUT, _OUT, _DRAPED, _FOLDED), _CLOSED, _IN_PALM),
    "V": ((_OUT, _OUT, _DRAPED, _FOLDED), _FORKED, _IN_PALM),
    "W": ((_OUT, _OUT, _LEANING, _DRAPED), (12, 0, -11, 8), _IN_PALM),
    "X": ((_HOOKED, _FOLDED, _FOLDED, _FOLDED), _CLOSED, _ACROSS),
    "Y": ((_FOLDED, _FOLDED, _DRAPED, _OUT), (-6, 0, 6, -18), _AWAY),
    "three": ((_OUT, _OUT, _DRAPED, _FOLDED), _FORKED, _AWAY),
    "four": ((_OUT,) * 4, _APART, _IN_PALM),
    "five": ((_OUT,) * 4, _APART, _AWAY),
    "horns": ((_OUT, _DRAPED, _DRAPED, _OUT), _APART, _AWAY),
    "thumbs up": ((_FOLDED,) * 4, _CLOSED, _AWAY),
    "pointing": ((_OUT, _FOLDED, _FOLDED, _FOLDED), _CLOSED, _ACROSS),
    "pointing loosely": ((_LEANING, _DRAPED, _DRAPED, _DRAPED), _CLOSED, _PINCHING),
    "pointing, thumb beside": ((_OUT, _DRAPED, _FOLDED, _FOLDED), _CLOSED, _BESIDE),
}


def sample_handshapes(count: int, rng: Rng) -> Tensor:
    """(count, 5, 3, 3) degrees for `angles_to_rotations`, each a handshape as one person might make it."""
    degrees, picks = rng.normal(2, count, 5, 3, 3), rng.integers(len(HANDSHAPES), count)
    flexion, spread, thumb = (constant(part, degrees)[picks] for part in zip(*HANDSHAPES.values(), strict=True))
    degrees[:, 1:, :, 2] = flexion * rng.uniform(0.85, 1.08, count, 1, 3) + rng.normal(6, count, 4, 3)
    degrees[:, 1:, 0, 1] += spread
    set_thumb(degrees, thumb + rng.normal(11, count, 4))
    degrees[:, 0, 0, 0] += rng.normal(8, count)
    return degrees


def set_thumb(degrees: Tensor, thumb: Tensor) -> None:
    """From (..., 4) the base's flexion and spread and the two other joints' flexion, into (..., 5, 3, 3)."""
    degrees[..., 0, :, 2] = torch.cat([thumb[..., :1], thumb[..., 2:]], dim=-1)
    degrees[..., 0, 0, 1] = thumb[..., 1]
