"""From a segment to a detection: whether it is a hand, its side, and its joints and mesh."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import to_pixels
from handlab.tracking.backends import DepthBackend, Hypotheses, Observation, Segment
from handlab.tracking.results import Hand, Points, Side

SIDES: tuple[Side, Side] = ("right", "left")
# Logistic regressions on rendered scenes, which `python -m benchmarks.detection` repeats.
_PRESENCE_WEIGHTS = (0.5, 0.5, 0.0)  # the detector's logit, the pose network's, and a constant
_SIDE_WEIGHTS = (0.7, 0.7, 0.3)  # their logits, and each millimetre by which the left hand's mesh fits better
_SURE_PRESENCE, _SURE_SIDE = 2.5, 4.0
_ROLLS = np.arange(4, dtype=np.float32) * (np.pi / 2)
_OFF_CENTRE_MM, _MOST_RECENTRINGS = 28.0, 2  # training moves the crop by up to 25 mm along each axis
_VOTE_SOFTNESS_MM = 0.75  # a crop whose misfit is this much larger has 1 / e of the vote
_HALF_CONFIDENCE_MM = 10.0
# A joint's expected error for each millimetre of its own disagreement and of the hand's, fitted on simulated sensors.
_ERROR_PER_OWN_MM, _ERROR_PER_MEAN_MM = 1.1, 1.3
_MOST_MARGIN_MM = 4.0
_OPPOSITE_SIDES = 0.9
_MIRROR = np.array([-1, 1, 1], np.float32)


class Detection:
    """What the networks make of one segment, as a hand of each of `sides`.

    Attributes:
        hypotheses: One upright crop's for each side, or four turned crops' once it is `turned`.
        presence: The log-odds that it is a hand.
        left: The log-odds that it is a left hand, if it is one.
        evidence: What those two are weighted sums of.
        left_margin_mm: How much better the left hand's mesh fits than the right's. 0 if only one side was tried.
    """

    def __init__(
        self,
        backend: DepthBackend,
        camera: Camera,
        segment: Segment,
        sides: Sequence[Side],
        fast: bool,
        start_xyz_mm: Points | None = None,
    ) -> None:
        self.backend, self.camera, self.segment, self.fast = backend, camera, segment, fast
        self.centre_xyz_mm, self._misfits_mm = segment.centre_xyz_mm, dict[Side, Points]()
        self.hypotheses = self._upright(sides, self.centre_xyz_mm if start_xyz_mm is None else start_xyz_mm)
        self._weigh()
        if (
            not fast
            and self.presence > -_SURE_PRESENCE
            and (self.presence < _SURE_PRESENCE or abs(self.left) < _SURE_SIDE)
        ):
            for side in sides:
                self.turn(side)
            self._weigh()

    @cached_property
    def observation(self) -> Observation:
        return self.backend.observe(self.segment.hand)

    def joints(self, side: Side) -> Points:
        return self.hypotheses[side].joints.mean(0)

    def _upright(self, sides: Sequence[Side], start_xyz_mm: Points) -> dict[Side, Hypotheses]:
        """Each crop is moved onto its joints until they lie in its middle."""
        centres, is_left = np.tile(start_xyz_mm, (len(sides), 1)), np.array(sides) == "left"
        for _ in range(_MOST_RECENTRINGS + 1):
            hypotheses = self.backend.predict(self.segment.limb, centres, is_left)
            earlier, centres = centres, hypotheses.joints.mean(1)
            if np.abs(centres - earlier).max() < _OFF_CENTRE_MM:
                break
        return {side: hypotheses.row(number) for number, side in enumerate(sides)}

    def turn(self, side: Side) -> None:
        if len(self.hypotheses[side].joints) == 1:
            centres, is_left = (
                np.tile(self.joints(side).mean(0), (len(_ROLLS), 1)),
                np.full(len(_ROLLS), side == "left"),
            )
            self.hypotheses[side] = self.backend.predict(self.segment.limb, centres, is_left, _ROLLS)
            self._misfits_mm.pop(side, None)

    def misfits_mm(self, side: Side) -> Points:
        if side not in self._misfits_mm:
            self._misfits_mm[side] = self.observation.fit(self.hypotheses[side].vertices).misfit_mm
        return self._misfits_mm[side]

    def _weigh(self) -> None:
        # A crop of a left hand is mirrored, so there the network's right is our left.
        logits = [each.logits[:, [0, 2, 1] if side == "left" else [0, 1, 2]] for side, each in self.hypotheses.items()]
        none, right, left = np.vstack(logits).mean(0)
        self.left_margin_mm = 0.0
        if len(self.hypotheses) == len(SIDES):
            self.left_margin_mm = float(self.misfits_mm("right").mean() - self.misfits_mm("left").mean())
        of_presence = self.segment.presence, np.logaddexp(right, left) - none, 1
        of_side = self.segment.left, left - right, np.clip(self.left_margin_mm, -_MOST_MARGIN_MM, _MOST_MARGIN_MM)
        self.evidence = of_presence, of_side
        self.presence, self.left = float(np.dot(_PRESENCE_WEIGHTS, of_presence)), float(np.dot(_SIDE_WEIGHTS, of_side))

    def hand(self, side: Side) -> Hand:
        """With no fit until it is `measured`, and with what this frame alone says of its presence and side."""
        joints, disagreement_mm, vertices, wrist, orientation, pose, shape, scale, *_ = (
            values[0] for values in (self.hypotheses[side] if self.fast else self._voted(side))
        )
        expected_mm = _ERROR_PER_OWN_MM * disagreement_mm + _ERROR_PER_MEAN_MM * disagreement_mm.mean()
        sign = 1 if side == "left" else -1
        return Hand(
            joints_xyz_mm=joints,
            joints_uv=to_pixels(joints, self.camera),
            confidence=np.power(0.5, expected_mm / _HALF_CONFIDENCE_MM, dtype=np.float32),
            vertices_xyz_mm=vertices,
            faces=(self.backend.faces[:, ::-1] if side == "left" else self.backend.faces).copy(),
            side=side,
            presence=float(expit(self.presence)),
            side_confidence=float(expit(sign * self.left)),
            side_margin_mm=sign * self.left_margin_mm,
            fit_mm=math.nan,
            overlap=math.nan,
            centre_xyz_mm=self.centre_xyz_mm,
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
        votes, best = (
            np.exp((misfits_mm.min() - misfits_mm) / _VOTE_SOFTNESS_MM),
            hypotheses.row(int(misfits_mm.argmin())),
        )
        joints = np.average(hypotheses.joints, axis=0, weights=votes)
        best = self.observation.refine(best, joints, self.segment.hides(best.vertices[0]))
        apart_mm = hypotheses.disagreement_mm + np.linalg.norm(hypotheses.joints - best.joints, axis=-1)
        return best._replace(disagreement_mm=apart_mm.mean(0, keepdims=True) / 2)

    def measured(self, hand: Hand) -> Hand:
        """The hand with its fit to this frame."""
        distance_mm, overlap, _ = (float(values[0]) for values in self.observation.fit(hand.vertices_xyz_mm[None]))
        return replace(hand, fit_mm=distance_mm, overlap=overlap)


def pair_up(first: Detection, second: Detection) -> None:
    """Two hands in one frame are mostly one person's, so each one's side says something of the other's."""
    of_first, of_second = expit(first.left), expit(second.left)
    for detection, other_is_left in ((first, of_second), (second, of_first)):
        detection.left += float(logit(_OPPOSITE_SIDES + (1 - 2 * _OPPOSITE_SIDES) * other_is_left))
