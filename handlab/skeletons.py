"""Named joints and bones, and where each dataset's joints lie on the 21-joint hand."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handlab.errors import InputError

Blend = Mapping[str, float]


class Skeleton:
    """An ordered set of joints. It is no dataclass, so that Lightning leaves it alone in a batch.

    Args:
        bones: Pairs of joints, for drawing.
        blends: For each joint that `HAND21` lacks, the `HAND21` joints whose weighted sum stands in for it.
    """

    def __init__(
        self,
        name: str,
        joints: Sequence[str],
        bones: Sequence[Sequence[str]] = (),
        blends: Mapping[str, Blend] | None = None,
    ) -> None:
        self.name, self.joints, self.blends = name, tuple(joints), dict(blends or {})
        self.bones = tuple((parent, child) for parent, child in bones)
        if not self.joints or len(set(self.joints)) < len(self.joints):
            raise InputError(f"The skeleton {name} needs at least one joint, and a different name for each.")
        # Names are written into tables, where a spreadsheet would take some for formulas.
        if odd := [joint for joint in self.joints if not (joint[:1].isalnum() and joint.isprintable())]:
            raise InputError(f"A joint's name starts with a letter or a digit and is one line, unlike {odd[0]!r}.")
        if strays := {joint for bone in self.bones for joint in bone} - set(self.joints):
            raise InputError(f"The skeleton {name} has a bone to {min(strays)}, which is not one of its joints.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Skeleton) and self.joints == other.joints

    def __hash__(self) -> int:
        return hash(self.joints)

    def __repr__(self) -> str:
        return f"Skeleton({self.name!r}, {self.joints})"

    def stored(self) -> dict[str, Any]:
        """As plain data, for the description of weights."""
        whole = {"joints": list(self.joints), "bones": list(map(list, self.bones)), "blends": self.blends}
        return {"skeleton": self.name, "whole_skeleton": whole}

    @staticmethod
    def from_stored(description: Mapping[str, Any]) -> "Skeleton":
        """Weights of format 1 may have only the name of one of ours."""
        name, whole = description["skeleton"], description.get("whole_skeleton")
        return Skeleton(name, **whole) if whole else SKELETONS[name]

    def indices(self, joints: tuple[str, ...]) -> list[int]:
        return [self.joints.index(joint) for joint in joints]

    @property
    def bone_indices(self) -> list[tuple[int, int]]:
        return [(self.joints.index(parent), self.joints.index(child)) for parent, child in self.bones]

    @property
    def mirrored(self) -> list[int]:
        """The joint that each one looks like in a mirror. A hand's are themselves."""
        other = {"left": "right", "right": "left"}
        parts = (joint.partition("_") for joint in self.joints)
        return [self.joints.index(other.get(side, side) + join + name) for side, join, name in parts]

    def subset(self, name: str, joints: tuple[str, ...]) -> "Skeleton":
        bones = tuple(bone for bone in self.bones if set(bone) <= set(joints))
        return Skeleton(name, joints, bones, self.blends)

    def from_hand21(self) -> NDArray[np.float32]:
        return self.from_skeleton(HAND21)

    def from_skeleton(self, other: "Skeleton") -> NDArray[np.float32]:
        """The matrix that turns the other skeleton's joints into this one's."""
        matrix = np.zeros((len(self.joints), len(other.joints)), np.float32)
        for row, joint in enumerate(self.joints):
            blend = {joint: 1.0} if joint in other.joints else self.blends.get(joint, {joint: 1.0})
            if not set(blend) <= set(other.joints):
                raise InputError(f"The joints {other.name} do not give {self.name}'s {joint}.")
            matrix[row, other.indices(tuple(blend))] = list(blend.values())
        return matrix


def _names(digit: str, parts: str) -> tuple[str, ...]:
    return tuple(f"{digit}_{part}" for part in parts.split())


def _midpoint(first: str, second: str) -> Blend:
    return {first: 0.5, second: 0.5}


FINGERS = ("index", "middle", "ring", "pinky")
DIGITS = {"thumb": _names("thumb", "cmc mcp ip tip")} | {f: _names(f, "mcp pip dip tip") for f in FINGERS}

HAND21 = Skeleton(
    "hand21",
    ("wrist", *(joint for chain in DIGITS.values() for joint in chain)),
    tuple(bone for chain in DIGITS.values() for bone in pairwise(("wrist", *chain))),
)

_PALM_BLENDS: dict[str, Blend] = {
    "wrist_ulnar": {"wrist": 1.0, "pinky_mcp": 0.3, "index_mcp": -0.3},
    "wrist_radial": {"wrist": 1.0, "pinky_mcp": -0.3, "index_mcp": 0.3},
    "palm": {"wrist": 0.4, "middle_mcp": 0.3, "ring_mcp": 0.3},
    "palm_ulnar": _midpoint("wrist", "pinky_mcp"),
    "palm_base": {"wrist": 0.7, "middle_mcp": 0.3},
}

NYU36 = Skeleton(
    "nyu36",
    (
        *(joint for finger in FINGERS[::-1] for joint in _names(finger, "tip dip middle pip proximal mcp")),
        *_names("thumb", "tip ip proximal mcp cmc base"),
        *_PALM_BLENDS,
        "wrist",
    ),
    (
        *((f"{finger}_pip", f"{finger}_tip") for finger in FINGERS),
        *pairwise(_names("thumb", "mcp ip tip")),
        *(("palm", joint) for joint in ("wrist_ulnar", "wrist_radial", "thumb_mcp")),
        *(("palm", f"{finger}_pip") for finger in FINGERS),
    ),
    {
        **_PALM_BLENDS,
        **{f"{finger}_middle": _midpoint(f"{finger}_pip", f"{finger}_dip") for finger in FINGERS},
        **{f"{finger}_proximal": _midpoint(f"{finger}_mcp", f"{finger}_pip") for finger in FINGERS},
        "thumb_proximal": _midpoint("thumb_mcp", "thumb_ip"),
        "thumb_base": _midpoint("wrist", "thumb_cmc"),
    },
)
NYU14 = NYU36.subset("nyu14", tuple(NYU36.joints[i] for i in (0, 3, 6, 9, 12, 15, 18, 21, 24, 25, 27, 30, 31, 32)))
NYU11 = NYU36.subset("nyu11", NYU14.joints[:11])

ICVL16 = Skeleton(
    "icvl16",
    ("palm", *(joint for chain in DIGITS.values() for joint in chain[:3])),
    tuple(bone for chain in DIGITS.values() for bone in pairwise(("palm", *chain[:3]))),
    _PALM_BLENDS,
)
MSRA21 = HAND21.subset("msra21", ("wrist", *(joint for d in (*FINGERS, "thumb") for joint in DIGITS[d])))
MSRA20 = HAND21.subset("msra20", MSRA21.joints[1:])

SHREC22 = Skeleton(
    "shrec22",
    ("wrist", "palm", *HAND21.joints[1:]),
    (
        ("wrist", "palm"),
        *(
            bone
            for name, chain in DIGITS.items()
            for bone in pairwise(("palm" if name in FINGERS else "wrist", *chain))
        ),
    ),
    {"palm": dict.fromkeys(HAND21.joints, 1 / len(HAND21.joints))},  # as DSF regenerates it
)

_ARMS, _LEGS = (
    [_names(side, parts) for side in ("left", "right")] for parts in ("shoulder elbow wrist", "hip knee ankle")
)
BODY15 = Skeleton(
    "body15",
    ("pelvis", "thorax", *(joint for limb in _ARMS + _LEGS for joint in limb), "head"),
    (
        *pairwise(("pelvis", "thorax", "head")),
        *(bone for arm in _ARMS for bone in pairwise(("thorax", *arm))),
        *(bone for leg in _LEGS for bone in pairwise(("pelvis", *leg))),
    ),
)
MPII16 = Skeleton(
    "mpii16",
    (*_LEGS[1][::-1], *_LEGS[0], "pelvis", "thorax", "upper_neck", "head", *_ARMS[1][::-1], *_ARMS[0]),
    BODY15.bones,
)

SKELETONS = {
    skeleton.name: skeleton
    for skeleton in (HAND21, NYU36, NYU14, NYU11, ICVL16, MSRA21, MSRA20, SHREC22, BODY15, MPII16)
}
BENCHMARK_SKELETONS = {"nyu": NYU14, "icvl": ICVL16, "msra": MSRA21}
