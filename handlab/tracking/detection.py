"""Weighs the evidence on whether a segment is a hand, and on its side."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from handlab.tracking.backends import Segment
from handlab.tracking.estimation import PoseEstimate
from handlab.tracking.results import Side

SIDES: tuple[Side, Side] = ("right", "left")
_SURE_PRESENCE, _SURE_SIDE = 2.5, 4.0
_USUAL_MISFIT_MM = 6.0  # a hand that is being followed is not measured, to save time
_AT_BEST = (6.0, np.log(6.0), 0.05, np.log(5.0), 1.0)  # the rest of `PresenceEvidence`
_OPPOSITE_SIDES = 0.9


class PresenceEvidence(NamedTuple):
    """The logits of the three networks, and logarithms of what the likelier side's mesh is like."""

    proposer: float
    segmenter: float
    pose_network: float
    misfit: float
    odd_size: float
    disagreement: float
    constant: float = 1.0


# Chosen on rendered scenes and real recordings. `python -m benchmarks detection` measures the calibration.
_PRESENCE_WEIGHTS = PresenceEvidence(2.0, 0.5, 0.2, -1.9, -4.0, -1.8, 8.5)
_SEGMENTERS_SIDE, _POSE_NETWORKS_SIDE = 0.3, 1.1


class Detection:
    """A pose network's estimate of a segment, and what follows from it. A close call gets turned crops, unless `fast`.

    Attributes:
        heat: Of the proposal that led to it, from 0 to 1.
        presence: The log-odds that it is a hand.
        left: The log-odds that it is a left hand, if it is one.
        left_margin_mm: How much better the left hand's mesh fits than the right's. 0 if only one side was tried.
    """

    def __init__(self, estimate: PoseEstimate, heat: float, fast: bool) -> None:
        self.estimate, self.heat, self.joints = estimate, heat, estimate.joints
        self.segment, self.centre_xyz_mm = estimate.segment, estimate.segment.centre_xyz_mm
        self.has_both_sides = len(estimate.hypotheses) == len(SIDES)
        self._weigh()
        is_close = self.presence < _SURE_PRESENCE or abs(self.left) < _SURE_SIDE
        if is_close and self.presence > -_SURE_PRESENCE and not fast:
            for side in estimate.hypotheses:
                estimate.turn(side)
            self._weigh()

    def _weigh(self) -> None:
        hypotheses = self.estimate.hypotheses
        # A crop of a left hand is mirrored, so there the network's right is our left.
        logits = [each.logits[:, [0, 2, 1] if side == "left" else [0, 1, 2]] for side, each in hypotheses.items()]
        none, right, left = np.vstack(logits).mean(0)
        misfits_mm = {
            side: float(self.estimate.misfits_mm(side).mean()) if self.has_both_sides else _USUAL_MISFIT_MM
            for side in SIDES
        }
        self.left_margin_mm = misfits_mm["right"] - misfits_mm["left"]
        self.left = float(_SEGMENTERS_SIDE * self.segment.left + _POSE_NETWORKS_SIDE * (left - right))

        side = max(hypotheses, key=lambda side: self.left if side == "left" else -self.left)
        measures = misfits_mm[side], hypotheses[side].scale.mean(), hypotheses[side].disagreement_mm.mean()
        misfit, size, disagreement = np.log(np.maximum(measures, 0.1))
        networks = logit(min(self.heat, 0.99)), self.segment.presence, np.logaddexp(right, left) - none
        evidence = PresenceEvidence(*networks, misfit, abs(size), disagreement)
        self.presence = float(np.dot(_PRESENCE_WEIGHTS, evidence))


def is_hopeless(segment: Segment, heat: float) -> bool:
    """Whether it would be no hand, even if the pose network took it for a plain one."""
    return bool(np.dot(_PRESENCE_WEIGHTS, (logit(min(heat, 0.99)), segment.presence, *_AT_BEST)) < 0)


def pair_up(first: Detection, second: Detection) -> None:
    """Two hands in one frame are mostly one person's, so each one's side says something of the other's."""
    of_first, of_second = expit(first.left), expit(second.left)
    for detection, other_is_left in ((first, of_second), (second, of_first)):
        detection.left += float(logit(_OPPOSITE_SIDES + (1 - 2 * _OPPOSITE_SIDES) * other_is_left))
