"""The interfaces behind which a tracker sees its networks and its detector. They take and return arrays."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth
from handlab.sensing.detector import Box, Candidate
from handlab.tracking.results import Hand, Points


class Hypotheses(NamedTuple):
    """The network's answers for N crops of one hand, in millimetres and in the sensor's frame.

    Attributes:
        joints: (N, 21, 3) from the better branch.
        disagreement_mm: (N, 21) distance between the two branches' joints.
        vertices: (N, V, 3).
        wrist: (N, 3) of the mesh.
        orientation: (N, 3, 3) from the resting right hand, so for a left hand it is also a reflection.
        pose: (N, 15, 3) the finger joints' axis-angles.
        shape: (N, S).
        scale: (N,).
        to_crop: (N, 3, 3) from the sensor's frame to the crop's, where the hand is a right hand.
    """

    joints: Points
    disagreement_mm: Points
    vertices: Points
    wrist: Points
    orientation: Points
    pose: Points
    shape: Points
    scale: Points
    to_crop: Points

    def row(self, number: int) -> "Hypotheses":
        return Hypotheses(*(values[number : number + 1] for values in self))


class Fit(NamedTuple):
    """Each (N,), as `handlab.metrics.MeshFit` defines them."""

    distance_mm: Points
    overlap: Points
    misfit_mm: Points


class Observation(Protocol):
    """The surface that one frame shows around one place."""

    def fit(self, vertices_xyz_mm: Points) -> Fit:
        """Of (N, V, 3) meshes."""

    def refine(self, hypothesis: Hypotheses, joints_xyz_mm: Points) -> Hypotheses:
        """One hypothesis, moved onto the surface and towards these (21, 3) joints."""


class DepthBackend(Protocol):
    faces: np.ndarray

    def predict(
        self, depth_mm: Depth, camera: Camera, centres_xyz_mm: Points, is_left: np.ndarray, rolls: Points | None = None
    ) -> Hypotheses:
        """For crops at (N, 3) centres, each turned by so many radians."""

    def observe(self, depth_mm: Depth, camera: Camera, centre_xyz_mm: Points) -> Observation: ...

    def own_joints(self, depth_mm: Depth, camera: Camera, hand: Hand) -> Points | None:
        """Those of a network that has no hand model, and so has another network find the hand for it."""


class Detector(Protocol):
    def candidates(self, depth_mm: Depth, camera: Camera) -> Iterable[Candidate]:
        """Each thing that could be a hand, likeliest first."""

    def centre_near(self, depth_mm: Depth, camera: Camera, place_xyz_mm: Points) -> Points | None:
        """Of a hand that is expected at a place."""

    def centre_in_box(self, depth_mm: Depth, camera: Camera, box: Box) -> Points | None:
        """Of a hand that the user says is in a box."""


class PhotoBackend(Protocol):
    """Its attributes are those of a `ColourNetwork` and its architecture."""

    crop_size: int
    padding: float
    faintest: float
    box_over_joints: float
    has_depth: bool

    def predict(self, crops: np.ndarray) -> tuple[Points, Points, Points | None]:
        """From (N, S, S, 3) RGB bytes to (N, K, 2) crop pixels, (N, K) confidences and any (N, K, 3) millimetres."""
