"""From a candidate to a detection: its joints and mesh, its side, and whether it is a hand at all."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, to_pixels
from handlab.tracking.backends import DepthBackend, Hypotheses, Observation
from handlab.tracking.results import Hand, Points, Side

SIDES: tuple[Side, Side] = ("right", "left")
SURE_MARGIN_MM = 2.0  # a frame that favours the other side by more than this switches to it
WORST_MISFIT_MM, _WORST_DISAGREEMENT_MM = 14.0, 16.0  # past either, the candidate is not a hand
_DISAGREEMENT_WEIGHT = 0.3
_HAND_SCALES = (0.55, 1.5)
_ROLLS = np.arange(4, dtype=np.float32) * (np.pi / 2)
_OFF_CENTRE_MM, _MOST_RECENTRINGS = 28.0, 2  # training moves the crop by up to 25 mm along each axis
_VOTE_SOFTNESS_MM = 0.75  # a crop whose misfit is this much larger has 1 / e of the vote
_HALF_CONFIDENCE_MM = 10.0
_IN_FRONT_MM, _BEHIND_MM = 100.0, 12.0  # where a reading may lie, from a vertex, and still support it
# A joint's expected error for each millimetre of its own disagreement and of the hand's, fitted on simulated sensors.
_ERROR_PER_OWN_MM, _ERROR_PER_MEAN_MM = 1.1, 1.3
_MIRROR = np.array([-1, 1, 1], np.float32)


class Region:
    """The part of one frame around `centre_xyz_mm`, where the detector saw a candidate."""

    def __init__(self, backend: DepthBackend, depth_mm: Depth, camera: Camera, centre_xyz_mm: Points) -> None:
        self.backend, self.depth_mm, self.camera, self.centre_xyz_mm = backend, depth_mm, camera, centre_xyz_mm

    @cached_property
    def observation(self) -> Observation:
        return self.backend.observe(self.depth_mm, self.camera, self.centre_xyz_mm)

    def detect(self, start_xyz_mm: Points, sides: Sequence[Side], last: Hand | None, fast: bool) -> "Detection":
        """A fist or a flat hand fits its mirror image almost as well, so leaving the side of `last` has a cost."""

        def scored(side: Side, hypotheses: Hypotheses) -> Detection:
            return Detection(self, side, 0.0, hypotheses, self.observation.fit(hypotheses.vertices).misfit_mm)

        def cost(detection: Detection) -> float:
            is_switch = last is not None and detection.side != last.side
            return detection.cost + (min(last.side_margin_mm, SURE_MARGIN_MM) if last and is_switch else 0)

        ranked = sorted((scored(*found) for found in self.predict(sides, start_xyz_mm).items()), key=cost)
        margin_mm = cost(ranked[-1]) - cost(ranked[0])
        if not fast:
            rivals = ranked if last is None or margin_mm < SURE_MARGIN_MM else ranked[:1]
            ranked = sorted((scored(r.side, self.predict_rotations(r.side, r.hypotheses)) for r in rivals), key=cost)
            margin_mm = cost(ranked[-1]) - cost(ranked[0]) if len(ranked) > 1 else margin_mm
        return ranked[0]._replace(margin_mm=margin_mm)

    def predict(self, sides: Sequence[Side], start_xyz_mm: Points) -> dict[Side, Hypotheses]:
        """One upright crop for each side, moved from `start_xyz_mm` onto the joints until they lie in its middle."""
        centres, is_left = np.tile(start_xyz_mm, (len(sides), 1)), np.array(sides) == "left"
        for _ in range(_MOST_RECENTRINGS + 1):
            hypotheses = self.backend.predict(self.depth_mm, self.camera, centres, is_left)
            earlier, centres = centres, hypotheses.joints.mean(1)
            if np.abs(centres - earlier).max() < _OFF_CENTRE_MM:
                break
        return {side: hypotheses.row(number) for number, side in enumerate(sides)}

    def predict_rotations(self, side: Side, first: Hypotheses) -> Hypotheses:
        """Evenly turned crops, centred on a first hypothesis."""
        centres, is_left = first.joints.mean(1).repeat(len(_ROLLS), 0), np.full(len(_ROLLS), side == "left")
        return self.backend.predict(self.depth_mm, self.camera, centres, is_left, _ROLLS)

    def support(self, vertices_xyz_mm: Points) -> float:
        """The share of a mesh's vertices that lie on or behind what the sensor saw. It is far quicker than a fit."""
        (x, y, z), (fx, fy, cx, cy), (height, width) = vertices_xyz_mm.T, self.camera.intrinsics, self.depth_mm.shape
        rows, columns = (np.nan_to_num(place).round() for place in (y / z * fy + cy, x / z * fx + cx))
        behind_mm = z - self.depth_mm[rows.clip(0, height - 1).astype(int), columns.clip(0, width - 1).astype(int)]
        return float(((behind_mm > -_BEHIND_MM) & (behind_mm < _IN_FRONT_MM)).mean())

    def hand(self, side: Side, margin_mm: float, hypothesis: Hypotheses) -> Hand:
        """From one hypothesis, and with no fit until it is `measured`."""
        joints, disagreement_mm, vertices, wrist, orientation, pose, shape, scale, _ = (v[0] for v in hypothesis)
        expected_mm = _ERROR_PER_OWN_MM * disagreement_mm + _ERROR_PER_MEAN_MM * disagreement_mm.mean()
        return Hand(
            joints_xyz_mm=joints,
            joints_uv=to_pixels(joints, self.camera),
            confidence=np.power(0.5, expected_mm / _HALF_CONFIDENCE_MM, dtype=np.float32),
            vertices_xyz_mm=vertices,
            faces=(self.backend.faces[:, ::-1] if side == "left" else self.backend.faces).copy(),
            side=side,
            side_margin_mm=margin_mm,
            fit_mm=math.nan,
            overlap=math.nan,
            centre_xyz_mm=self.centre_xyz_mm,
            wrist_xyz_mm=wrist,
            wrist_rotation=orientation * _MIRROR if side == "left" else orientation,
            pose=pose,
            shape=shape,
            scale=float(scale),
        )

    def measured(self, hand: Hand) -> Hand:
        """The hand with its fit to this frame."""
        distance_mm, overlap, _ = (float(values[0]) for values in self.observation.fit(hand.vertices_xyz_mm[None]))
        return replace(hand, fit_mm=distance_mm, overlap=overlap, centre_xyz_mm=self.centre_xyz_mm)


class Detection(NamedTuple):
    """The better side of a region, with its hypotheses and their (N,) misfits."""

    region: Region
    side: Side
    margin_mm: float
    hypotheses: Hypotheses
    misfits_mm: Points

    @property
    def disagreement_mm(self) -> float:
        return float(self.hypotheses.disagreement_mm.mean())

    @property
    def cost(self) -> float:
        """A fist fits the end of an arm well enough, but then the two branches disagree, and so do turned crops."""
        spread_mm = float(np.linalg.norm(self.hypotheses.joints - self.hypotheses.joints.mean(0), axis=-1).mean())
        return float(self.misfits_mm.mean()) + _DISAGREEMENT_WEIGHT * (self.disagreement_mm + spread_mm)

    def is_hand(self, worst_misfit_mm: float = WORST_MISFIT_MM) -> bool:
        fits = self.misfits_mm.min() <= worst_misfit_mm and self.disagreement_mm <= _WORST_DISAGREEMENT_MM
        return bool(fits and _HAND_SCALES[0] < self.hypotheses.scale.mean() < _HAND_SCALES[1])

    def hand(self) -> Hand:
        """Several hypotheses vote by their misfits, and the best one's mesh is then fitted to the frame."""
        best = hypotheses = self.hypotheses
        if len(self.misfits_mm) > 1:
            votes = np.exp((self.misfits_mm.min() - self.misfits_mm) / _VOTE_SOFTNESS_MM)
            joints = np.average(hypotheses.joints, axis=0, weights=votes)
            best = self.region.observation.refine(hypotheses.row(int(self.misfits_mm.argmin())), joints)
            apart_mm = hypotheses.disagreement_mm + np.linalg.norm(hypotheses.joints - best.joints, axis=-1)
            best = best._replace(disagreement_mm=apart_mm.mean(0, keepdims=True) / 2)
        return self.region.hand(self.side, self.margin_mm, best)
