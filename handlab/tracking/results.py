"""The results of tracking: hands in depth, keypoints in photos, and gestures."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Side = Literal["left", "right"]
SideChoice = Literal["auto", "left", "right"]
HandCount = int | Literal["all"]
Points = NDArray[np.float32]


@dataclass(frozen=True)
class Hand:
    """One hand, in the camera's frame: x right, y down, z forward.

    Attributes:
        joints_xyz_mm: (21, 3), in the order of `HandEstimator.joint_names`.
        joints_uv: (21, 2) column and row in the frame.
        confidence: (21,) from 0 to 1. It halves with every 10 mm of error that the joint is expected to have.
        vertices_xyz_mm: (V, 3).
        faces: (F, 3), wound outwards.
        side: How the hand looks in the image. A mirrored recording shows a right hand as a left.
        presence: The probability that it is a hand. Nothing under 0.5 is reported.
        side_confidence: The probability that its side is right, earlier frames included.
        side_margin_mm: How much worse the other side fits. 0 where the fast mode tried only one.
        fit_mm: Mean distance from the hand's own points to the mesh.
        overlap: Share of the mesh's silhouette that lies on the observed hand.
        centre_xyz_mm: (3,) of the pixels that the detector gave the hand, which is where `fit_mm` is measured around.
        wrist_xyz_mm: (3,) of the mesh.
        wrist_rotation: (3, 3) from the resting hand. A left hand is the hand model with its x negated.
        pose: (15, 3) the finger joints' axis-angles, from the flat hand.
        shape: (S,) the hand model's coefficients.
        scale: Of the hand model. Smoothing changes the joints and the vertices, and none of these five.
        track: A number that stays with one hand through a sequence.
        time_s: The frame's, if it was given.
    """

    joints_xyz_mm: Points
    joints_uv: Points
    confidence: Points
    vertices_xyz_mm: Points
    faces: NDArray[np.int64]
    side: Side
    presence: float
    side_confidence: float
    side_margin_mm: float
    fit_mm: float
    overlap: float
    centre_xyz_mm: Points
    wrist_xyz_mm: Points
    wrist_rotation: Points
    pose: Points
    shape: Points
    scale: float
    track: int = 0
    time_s: float | None = None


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
    track: int = 0
    time_s: float | None = None


class Gesture(NamedTuple):
    name: str
    confidence: float


class Tracker(Protocol):
    """The memory of one sequence."""

    def update(self, pixels: np.ndarray, time_s: float | None = None, /) -> list[Any]:
        """What is in the sequence's next frame."""
