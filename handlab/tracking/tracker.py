"""Follows one hand through the frames of a sequence."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, cleaned, to_pixels, undistorted
from handlab.sensing.detector import Box
from handlab.tracking.backends import DepthBackend, Detector
from handlab.tracking.detection import SIDES, SURE_MARGIN_MM, WORST_MISFIT_MM, Detection, Region
from handlab.tracking.results import Hand, Points, SideChoice
from handlab.tracking.smoothing import Smoother
from handlab.tracking.units import UnitCheck

_DOUBTFUL_FRAMES = 3  # with a hand that is not credible, before the unit is questioned
_SAME_HAND_MM = 110.0  # the farthest that a hand is taken to move between frames
_WORST_UNFOUND_MISFIT_MM = 9.0  # where the detector saw nothing, and so vouches for nothing
_MOST_LIMBS_TRIED = 3
_RIVAL_MARGIN_MM = 6.0  # a farther thing that costs more than this much more is no second hand
_PATIENCE = 60  # frames for which a lost hand is awaited while another is in view
# The fast mode takes a hand on trust while the frame bears its mesh out and the two branches agree as they did.
_TRUSTED_FRAMES, _LEAST_SUPPORT, _MOST_GROWTH, _HARMLESS_MM = 30, 0.65, 1.8, 3.4


@dataclass
class HandTracker:
    """Stays with one hand, and finds it again when it is lost.

    Attributes:
        measures: Give each hand its fit, which a hand that is taken on trust does not otherwise need.
        last: The hand where it was last seen.
        frames_lost: Frames since then.
        others: Where the other things that could be hands were last seen.
    """

    backend: DepthBackend
    detector: Detector
    camera: Camera
    hand: SideChoice = "auto"
    depth_scale: float | None = None
    box: Box | None = None
    smooth: bool = False
    fast: bool = False
    measures: bool = True
    last: Hand | None = None
    frames_lost: int = 0
    others: tuple[Points, ...] = ()
    _trust_left: int = 0
    _usual_disagreement_mm: float = 0.0
    _step_mm: Points | float = 0.0

    def __post_init__(self) -> None:
        self._smoother = Smoother(self.camera)
        self._units = UnitCheck(self.find_alone, self.camera, self.depth_scale, _DOUBTFUL_FRAMES)

    def update(self, pixels: ArrayLike, time_s: float | None = None) -> list[Hand]:
        """The hands in the sequence's next frame, of which there is one or none."""
        depth_mm = undistorted(cleaned(pixels, self.depth_scale, self.camera), self.camera)
        if hand := self._next(depth_mm):
            self._units.watch(np.asarray(pixels), [hand])
            hand = replace(hand, time_s=time_s)
            if (joints := self.backend.own_joints(depth_mm, self.camera, hand)) is not None:
                unknown = np.full(len(joints), np.nan, np.float32)
                hand = replace(hand, joints_xyz_mm=joints, joints_uv=to_pixels(joints, self.camera), confidence=unknown)
        hand = self._smoother(hand) if self.smooth else hand
        return [hand] if hand else []

    def __call__(self, pixels: ArrayLike) -> Hand | None:
        return next(iter(self.update(pixels)), None)

    def find_alone(self, depth_mm: Depth) -> Hand | None:
        """With none of this tracker's memory or options."""
        return HandTracker(self.backend, self.detector, self.camera)._next(undistorted(depth_mm, self.camera))

    def _next(self, depth_mm: Depth) -> Hand | None:
        last = None if self.frames_lost else self.last
        if last and self._trust_left and (hand := self._trusted(depth_mm, last)):
            self.last, self._trust_left = hand, self._trust_left - 1
            return self._measured(depth_mm, hand) if self.measures else hand

        self._step_mm = 0.0
        followed = self._followed(depth_mm, last) if last else None
        if (detection := followed or self._acquired(depth_mm)) is None:
            self.frames_lost += 1
            return None
        is_settled = self.hand != "auto" or detection.margin_mm >= SURE_MARGIN_MM
        self._trust_left, self._usual_disagreement_mm = (
            _TRUSTED_FRAMES * (self.fast and is_settled),
            detection.disagreement_mm,
        )
        self.last, self.frames_lost = replace(detection.hand(), track=self._track_of(detection, followed)), 0
        return detection.region.measured(self.last) if self.measures else self.last

    def _track_of(self, detection: Detection, followed: Detection | None) -> int:
        """A hand that is found again soon, with the same side, is taken to be the one that was lost."""
        if self.last is None:
            return 0
        is_same = followed is not None or (detection.side == self.last.side and self.frames_lost < _PATIENCE)
        return self.last.track + (not is_same)

    def _trusted(self, depth_mm: Depth, last: Hand) -> Hand | None:
        """One crop where the hand is heading, with no detector and no other side."""
        middle = last.joints_xyz_mm.mean(0)
        region = Region(self.backend, depth_mm, self.camera, last.centre_xyz_mm)
        hypotheses = region.predict([last.side], middle + self._step_mm)[last.side]
        step, disagreement_mm = hypotheses.joints[0].mean(0) - middle, float(hypotheses.disagreement_mm.mean())
        region.centre_xyz_mm, self._step_mm = last.centre_xyz_mm + step, step
        hand = replace(region.hand(last.side, last.side_margin_mm, hypotheses), track=last.track)
        most_disagreement_mm = max(_MOST_GROWTH * self._usual_disagreement_mm, _HARMLESS_MM)
        is_usual = disagreement_mm < most_disagreement_mm and np.linalg.norm(step) < _SAME_HAND_MM
        return hand if is_usual and region.support(hand.vertices_xyz_mm) > _LEAST_SUPPORT else None

    def _measured(self, depth_mm: Depth, hand: Hand) -> Hand:
        centres = (centre for centre, _ in self.detector.candidates(depth_mm, self.camera))
        centre = next((c for c in centres if _distance(c, hand.centre_xyz_mm) < _SAME_HAND_MM), hand.centre_xyz_mm)
        return Region(self.backend, depth_mm, self.camera, centre).measured(hand)

    def _followed(self, depth_mm: Depth, last: Hand) -> Detection | None:
        """The hand near where it was in the frame before."""
        seen, start = list(self.detector.candidates(depth_mm, self.camera)), last.joints_xyz_mm.mean(0)
        found, limb = min(seen, key=lambda thing: _distance(thing[0], last.centre_xyz_mm), default=(None, None))
        if found is not None and _distance(found, last.centre_xyz_mm) < _SAME_HAND_MM:
            start, worst_mm = start + found - last.centre_xyz_mm, WORST_MISFIT_MM
        else:
            found, limb, worst_mm = (
                self.detector.centre_near(depth_mm, self.camera, start),
                None,
                _WORST_UNFOUND_MISFIT_MM,
            )
        if found is None:
            return None
        sides = SIDES if self.hand == "auto" else [self.hand]
        detection = Region(self.backend, depth_mm, self.camera, found).detect(start, sides, last, self.fast)
        if not detection.is_hand(worst_mm):
            return None
        self.others = tuple(centre for centre, its_limb in seen if its_limb != limb) or self.others
        return detection

    def _acquired(self, depth_mm: Depth) -> Detection | None:
        """The hand that is asked for, or else the one that was lost, or else the nearest."""
        limbs = self._limbs(depth_mm)[:_MOST_LIMBS_TRIED]
        wanted = self.hand if self.hand != "auto" else self.last and self.last.side
        # A side that was named picks among several things, and is taken on trust for a lone one.
        sides = SIDES if self.hand == "auto" or len(limbs) > 1 or self.others else [self.hand]
        chosen, rest = None, []
        for ends in limbs:
            regions = (Region(self.backend, depth_mm, self.camera, end) for end in ends)
            detections = (region.detect(region.centre_xyz_mm, sides, None, self.fast) for region in regions)
            detection = min(detections, key=lambda detection: detection.cost)
            if not detection.is_hand() or self._is_the_other_hand(detection):
                continue
            if chosen is not None and detection.cost > chosen.cost + _RIVAL_MARGIN_MM:
                continue
            if chosen is None or wanted == detection.side:
                chosen, rest = detection, [end for others in limbs if others is not ends for end in others]
            if wanted in (None, detection.side):
                break
        if chosen is not None and self.hand not in ("auto", chosen.side):
            chosen = chosen.region.detect(chosen.region.centre_xyz_mm, [self.hand], None, self.fast)
        if chosen is None or not chosen.is_hand():
            return None
        self.others = tuple(rest)
        return chosen if self.hand == "auto" else chosen._replace(margin_mm=0.0)

    def _limbs(self, depth_mm: Depth) -> list[list[Points]]:
        """The ends of each limb. A box decides which hand is taken at first, and later only where to look first."""
        limbs: dict[tuple[bool, int], list[Points]] = {}
        for centre, limb in self.detector.candidates(depth_mm, self.camera):
            is_outside = self.box is not None and not self.box.holds(centre, self.camera)
            limbs.setdefault((is_outside, limb), []).append(centre)
        inside, outside = ([ends for (out, _), ends in limbs.items() if out == wanted] for wanted in (False, True))
        if self.box is None or self.last is not None:
            return inside + outside
        nearest = None if inside else self.detector.centre_in_box(depth_mm, self.camera, self.box)
        return inside if nearest is None else [[nearest]]

    def _is_the_other_hand(self, detection: Detection) -> bool:
        """Whether it was in view beside the hand that is lost. If so, it is followed so that it is known next time."""
        is_named = self.hand != "auto" or self.box is not None
        if self.last is None or detection.side == self.last.side or (self.frames_lost >= _PATIENCE and not is_named):
            return False
        centre = detection.region.centre_xyz_mm
        rest = tuple(other for other in self.others if _distance(other, centre) > _SAME_HAND_MM)
        if len(rest) == len(self.others):
            return False
        self.others = (centre, *rest)
        return True


def _distance(first: Points, second: Points) -> float:
    return float(np.linalg.norm(first - second))
