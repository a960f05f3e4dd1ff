"""Tracks: which detection of a frame is which hand of the frames before, and what is known of its side."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from handlab.tracking.detection import Detection
from handlab.tracking.results import Points, Side

PATIENCE = 60  # frames for which a lost hand is awaited
_FARTHEST_MOVE_MM = 150.0
# Mean change of the joints, less the hand's move, from one frame to the next: of a steady hand, and of a hurried one.
_STEADY_MM, _HURRIED_MM = 22.0, 55.0
_DOUBT = 2.5  # log-odds against a track's side that one frame may have by chance
# Log-odds of a side that count. Neighbouring frames make the same mistakes, so they are not independent.
_MOST_AT_FIRST, _MOST_A_FRAME, _MOST_IN_ALL = 6.0, 3.0, 15.0
_CARRIED_PRESENCE, _MOST_CARRIED = 0.5, 2.0
_MM_PER_DOUBT, _FOUND_AGAIN_MM, _NEVER_MM = 15.0, 1e4, 1e9


@dataclass(eq=False)
class Track:
    """One hand through a sequence.

    Attributes:
        certainty: Log-odds of its side, over all its frames.
        presence: Log-odds that it was a hand in its last frame.
        heat: Of its proposal there.
        joints: (21, 3) where it was last seen.
        centre_xyz_mm: (3,) of its pixels there.
        frames_lost: Since then.
        companions: Tracks that were in view with it, and so are other hands.
    """

    number: int
    side: Side
    certainty: float
    presence: float
    heat: float
    joints: Points
    centre_xyz_mm: Points
    step_mm: Points = field(default_factory=lambda: np.zeros(3, np.float32))
    frames_lost: int = 0
    companions: set["Track"] = field(default_factory=set)

    @classmethod
    def begun(cls, number: int, detection: Detection) -> "Track":
        side: Side = "left" if detection.left > 0 else "right"
        certainty = min(abs(detection.left), _MOST_AT_FIRST)
        place = detection.joints(side), detection.centre_xyz_mm
        return cls(number, side, certainty, detection.presence, detection.heat, *place)

    @property
    def expected_xyz_mm(self) -> Points:
        return self.centre_xyz_mm + self.step_mm

    @property
    def is_settled(self) -> bool:
        return self.certainty >= _MOST_A_FRAME

    def support(self, detection: Detection) -> float:
        """Its log-odds for this track's side."""
        return detection.left if self.side == "left" else -detection.left

    def changes_mm(self, detection: Detection) -> tuple[float, float]:
        """How far it is from where this hand was heading, and how unlike its pose is."""
        shifts = detection.joints(self.side) - self.joints
        moved = np.linalg.norm(detection.centre_xyz_mm - self.expected_xyz_mm)
        return float(moved), float(np.linalg.norm(shifts - shifts.mean(0), axis=1).mean())

    def presence_of(self, detection: Detection) -> float:
        """A hand that has hardly changed is likelier to be one for having been one."""
        is_steady = not self.frames_lost and self.changes_mm(detection)[1] < _STEADY_MM
        return detection.presence + is_steady * min(_CARRIED_PRESENCE * self.presence, _MOST_CARRIED)

    def cost_mm(self, detection: Detection) -> float:
        """Of taking it for this hand. An unrelated frame is unlike the last, and so is judged on its own."""
        (moved, reshaped), support = self.changes_mm(detection), self.support(detection)
        if self.presence_of(detection) < 0:
            return _NEVER_MM
        # A track of some length shows that the frames follow each other, so then it takes more to break it.
        doubt, hurried_mm = (2 * _DOUBT, np.inf) if self.certainty > _MOST_AT_FIRST else (_DOUBT, _HURRIED_MM)
        if moved < _FARTHEST_MOVE_MM and reshaped < (hurried_mm if support > -doubt else _STEADY_MM):
            return moved + reshaped + _MM_PER_DOUBT * min(max(-support, 0), _MOST_IN_ALL) + self.frames_lost
        return _FOUND_AGAIN_MM + moved if support > 0 and detection.presence >= 0 else _NEVER_MM

    def follows_on(self, detection: Detection) -> bool:
        return self.cost_mm(detection) < _FOUND_AGAIN_MM

    def update(self, detection: Detection | None) -> None:
        """The side changes only after frames on end against it, and then is as hard to change back."""
        if detection is None:
            self.frames_lost += 1
            return
        is_next, self.presence = not self.frames_lost and self.follows_on(detection), self.presence_of(detection)
        self.step_mm = (detection.centre_xyz_mm - self.centre_xyz_mm) * np.float32(is_next)
        support = min(max(self.support(detection), -_MOST_A_FRAME), _MOST_A_FRAME)
        self.certainty = min(self.certainty + support, _MOST_IN_ALL)
        if self.certainty < -_MOST_A_FRAME and detection.has_both_sides:
            self.side, self.certainty = "left" if self.side == "right" else "right", _MOST_A_FRAME
        self.joints, self.centre_xyz_mm = detection.joints(self.side), detection.centre_xyz_mm
        self.heat, self.frames_lost = detection.heat, 0


def matched(tracks: Sequence[Track], detections: Sequence[Detection]) -> dict[Track, Detection]:
    """The pairs that cost least in all."""
    costs = np.array([[track.cost_mm(found) for found in detections] for track in tracks]).reshape(
        len(tracks), len(detections)
    )
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {tracks[row]: detections[column] for row, column in pairs if costs[row, column] < _NEVER_MM}
