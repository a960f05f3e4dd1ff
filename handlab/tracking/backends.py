"""The interfaces behind which a tracker sees its networks and its detector. They take and return arrays."""

from typing import NamedTuple, Protocol

import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth
from handlab.sensing.patches import Patch
from handlab.tracking.results import Points, Side

_SHARED_PIXELS, _POINTS_COMPARED = 0.5, 200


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
        logits: (N, 3) that the crop, as it was mirrored, shows no hand, a right hand and a left hand. Only
            a back end that is its own judge has them.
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
    logits: Points

    def row(self, number: int) -> "Hypotheses":
        return Hypotheses(*(values[number : number + 1] for values in self))


class Fit(NamedTuple):
    """Each (N,), as `handlab.metrics.MeshFit` defines them."""

    distance_mm: Points
    overlap: Points
    misfit_mm: Points


class Observation(Protocol):
    """The surface that one frame shows of one hand."""

    def fit(self, vertices_xyz_mm: Points) -> Fit:
        """Of (N, V, 3) meshes."""

    def refine(self, hypothesis: Hypotheses, joints_xyz_mm: Points, is_hidden: np.ndarray) -> Hypotheses:
        """One hypothesis, moved onto the surface and towards these (21, 3) joints. (V,) vertices lie behind things."""


class DepthBackend(Protocol):
    """A network that estimates poses.

    Attributes:
        judge: The back end that says what is a hand, and its side: this one, if its network can.
    """

    faces: np.ndarray
    judge: "DepthBackend"

    def predict(
        self, patch: Patch, centres_xyz_mm: Points, is_left: np.ndarray, rolls: Points | None = None
    ) -> Hypotheses:
        """For crops at (N, 3) centres, each turned by so many radians."""

    def observe(self, patch: Patch) -> Observation: ...

    def own_joints(self, patch: Patch, side: Side) -> Points | None:
        """Those of a network that has no hand model, and so has another network find the hand for it."""


class Segment(NamedTuple):
    """What a detector says of one place. The three patches cover the same pixels, around the hand's own centre.

    Attributes:
        presence: The logit that a hand is there.
        left: The logit that it is a left hand.
        hand: Its pixels alone.
        limb: With those of its forearm.
        scene: With everything else.
    """

    presence: float
    left: float
    hand: Patch
    limb: Patch
    scene: Patch

    @property
    def centre_xyz_mm(self) -> Points:
        return self.hand.centre_xyz_mm

    def hides(self, points_xyz_mm: Points) -> np.ndarray:
        """Which of (N, 3) points lie behind something other than the hand."""
        other_mm = self.scene.depth_at(points_xyz_mm) - self.hand.depth_at(points_xyz_mm)
        return (other_mm > 0) & (other_mm < points_xyz_mm[:, 2])

    def overlaps(self, other: "Segment") -> bool:
        """Whether much of either's hand is the other's too, so that the two are one."""
        pairs = (self.hand, other.hand), (other.hand, self.hand)
        return any(
            (second.depth_at(first.points(_POINTS_COMPARED)) > 0).mean() > _SHARED_PIXELS for first, second in pairs
        )


class Proposal(NamedTuple):
    """A point on something that could be a hand, and from 0 to 1 how much it looks like one in the whole frame."""

    point_xyz_mm: Points
    heat: float


class Detector(Protocol):
    def propose(self, depth_mm: Depth, camera: Camera) -> list[Proposal]:
        """Hottest first."""

    def segment(self, depth_mm: Depth, camera: Camera, place_xyz_mm: Points, mirrors: bool = False) -> Segment | None:
        """The hand nearest to a place, or None if no pixel could be its. `mirrors` also asks of the mirror image."""


class PhotoBackend(Protocol):
    """Its attributes are those of a `ColourNetwork` and its architecture."""

    crop_size: int
    padding: float
    faintest: float
    box_over_joints: float
    has_depth: bool

    def predict(self, crops: np.ndarray) -> tuple[Points, Points, Points | None]:
        """From (N, S, S, 3) RGB bytes to (N, K, 2) crop pixels, (N, K) confidences and any (N, K, 3) millimetres."""
