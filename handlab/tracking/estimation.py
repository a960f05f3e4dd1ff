"""From a hand's own pixels to its joints and mesh, by one network."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import to_pixels
from handlab.tracking.backends import DepthBackend, Hypotheses, Observation, Segment
from handlab.tracking.results import Hand, Points, Side

_ROLLS = np.arange(4, dtype=np.float32) * (np.pi / 2)
_OFF_CENTRE_MM, _MOST_RECENTRINGS = 28.0, 2  # training moves the crop by up to 25 mm along each axis
_VOTE_SOFTNESS_MM = 0.75  # a crop whose misfit is this much larger has 1 / e of the vote
_HALF_CONFIDENCE_MM = 10.0
# A joint's expected error for each millimetre of its own disagreement and of the hand's, fitted on simulated sensors.
_ERROR_PER_OWN_MM, _ERROR_PER_MEAN_MM = 1.1, 1.3
_MIRROR = np.array([-1, 1, 1], np.float32)


class PoseEstimate:
    """A segment taken for a hand of each of `sides`, from crops that start at `start_xyz_mm`.

    Attributes:
        hypotheses: For each side, one upright crop's, or four turned crops' once it has been through `turn`.
    """

    def __init__(self, backend: DepthBackend, segment: Segment, sides: Sequence[Side], start_xyz_mm: Points) -> None:
        self.backend, self.segment, self._misfits_mm = backend, segment, dict[Side, Points]()
        centres, is_left = np.tile(start_xyz_mm, (len(sides), 1)), np.array(sides) == "left"
        for _ in range(_MOST_RECENTRINGS + 1):  # each crop is moved onto its joints until they lie in its middle
            hypotheses = backend.predict(segment.limb, centres, is_left)
            earlier, centres = centres, hypotheses.joints.mean(1)
            if np.abs(centres - earlier).max() < _OFF_CENTRE_MM:
                break
        self.hypotheses = {side: hypotheses.row(number) for number, side in enumerate(sides)}

    @cached_property
    def observation(self) -> Observation:
        return self.backend.observe(self.segment.hand)

    def joints(self, side: Side) -> Points:
        return self.hypotheses[side].joints.mean(0)

    def turn(self, side: Side) -> None:
        if len(self.hypotheses[side].joints) == 1:
            centres = np.tile(self.joints(side).mean(0), (len(_ROLLS), 1))
            is_left = np.full(len(_ROLLS), side == "left")
            self.hypotheses[side] = self.backend.predict(self.segment.limb, centres, is_left, _ROLLS)
            self._misfits_mm.pop(side, None)

    def misfits_mm(self, side: Side) -> Points:
        if side not in self._misfits_mm:
            self._misfits_mm[side] = self.observation.fit(self.hypotheses[side].vertices).misfit_mm
        return self._misfits_mm[side]

    def hand(self, side: Side, camera: Camera, fast: bool) -> Hand:
        """With no fit until it is `measured`, and nothing said of how sure its presence and its side are."""
        best = self.hypotheses[side] if fast else self._voted(side)
        joints, disagreement_mm, vertices, wrist, orientation, pose, shape, scale, *_ = (values[0] for values in best)
        expected_mm = _ERROR_PER_OWN_MM * disagreement_mm + _ERROR_PER_MEAN_MM * disagreement_mm.mean()
        return Hand(
            joints_xyz_mm=joints,
            joints_uv=to_pixels(joints, camera),
            confidence=np.power(0.5, expected_mm / _HALF_CONFIDENCE_MM, dtype=np.float32),
            vertices_xyz_mm=vertices,
            faces=(self.backend.faces[:, ::-1] if side == "left" else self.backend.faces).copy(),
            side=side,
            presence=math.nan,
            side_confidence=math.nan,
            side_margin_mm=math.nan,
            fit_mm=math.nan,
            overlap=math.nan,
            centre_xyz_mm=self.segment.centre_xyz_mm,
            wrist_xyz_mm=wrist,
            wrist_rotation=orientation * _MIRROR if side == "left" else orientation,
            pose=pose,
            shape=shape,
            scale=float(scale),
        )

    def _voted(self, side: Side) -> Hypotheses:
        """Turned crops vote by their misfits, and the best one's mesh is then fitted to the hand's own pixels."""
        self.turn(side)
        hypotheses, misfits_mm = self.hypotheses[side], self.misfits_mm(side)
        votes = np.exp((misfits_mm.min() - misfits_mm) / _VOTE_SOFTNESS_MM)
        joints, best = np.average(hypotheses.joints, axis=0, weights=votes), hypotheses.row(int(misfits_mm.argmin()))
        best = self.observation.refine(best, joints, self.segment.hides(best.vertices[0]))
        apart_mm = hypotheses.disagreement_mm + np.linalg.norm(hypotheses.joints - best.joints, axis=-1)
        return best._replace(disagreement_mm=apart_mm.mean(0, keepdims=True) / 2)

    def measured(self, hand: Hand) -> Hand:
        """The hand with its fit to this frame."""
        distance_mm, overlap, _ = (float(values[0]) for values in self.observation.fit(hand.vertices_xyz_mm[None]))
        return replace(hand, fit_mm=distance_mm, overlap=overlap)
