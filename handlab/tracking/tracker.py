"""Follows the hands in the frames of a sequence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from handlab.sensing.cameras import Camera
from handlab.sensing.depth import Depth, cleaned, to_pixels, undistorted
from handlab.sensing.patches import Box
from handlab.tracking.backends import DepthBackend, Detector, Proposal, Segment
from handlab.tracking.detection import SIDES, Detection, is_hopeless, pair_up
from handlab.tracking.estimation import PoseEstimate
from handlab.tracking.results import Hand, HandCount, Points, Side, SideChoice
from handlab.tracking.smoothing import Smoother
from handlab.tracking.tracks import PATIENCE, Track, matched
from handlab.tracking.units import UnitCheck

_USUAL_HEAT = 0.45  # of a hand's proposal, for a hand that has none
_ONE_HAND_MM = 60.0
_NAMED_SIDE, _BOXED = 2.0, 3.0  # log-odds that the user's word adds to a side, and to a hand in their box
_FRAMES_COASTED = 5  # for which a lost hand is looked for where it was heading
_FRAMES_BETWEEN_SEARCHES = 5  # in the fast mode, while there is room for another hand


@dataclass
class HandTracker:
    """Keeps a track of every hand that it sees, and stays with those that it reports.

    Attributes:
        hands: The most to report in a frame.
        measures: Give each hand its fit.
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
    hands: HandCount = 1

    def __post_init__(self) -> None:
        self._tracks: list[Track] = []
        self._reported: list[Track] = []
        self._smoothers: dict[int, Smoother] = {}
        self._numbers_used = self._frames_unsearched = 0
        self._room = math.inf if self.hands == "all" else self.hands
        self._units = UnitCheck(self.find_alone, self.camera, self.depth_scale, is_live=True)

    def update(self, pixels: ArrayLike, time_s: float | None = None) -> list[Hand]:
        """The hands in the sequence's next frame, in the order in which they were first reported."""
        hands = self._next(undistorted(cleaned(pixels, self.depth_scale, self.camera), self.camera))
        self._units.watch(np.asarray(pixels), hands)
        if self.smooth:
            self._smoothers = {hand.track: self._smoothers.get(hand.track) or Smoother(self.camera) for hand in hands}
            hands = [self._smoothers[hand.track](hand) for hand in hands]
        return [replace(hand, time_s=time_s) for hand in hands]

    def __call__(self, pixels: ArrayLike) -> Hand | None:
        return next(iter(self.update(pixels)), None)

    def resume(self, hand: Hand) -> None:
        """Take this for the frame before's."""
        certainty, presence = logit(np.clip([hand.side_confidence, hand.presence], 0.5, 0.999))
        track = Track(hand.track, hand.side, certainty, presence, _USUAL_HEAT, hand.joints_xyz_mm, hand.centre_xyz_mm)
        self._tracks, self._reported, self._numbers_used = [track], [track], hand.track + 1

    def find_alone(self, depth_mm: Depth) -> Hand | None:
        """With none of this tracker's memory or options."""
        hands = HandTracker(self.backend, self.detector, self.camera)._next(undistorted(depth_mm, self.camera))
        return next(iter(hands), None)

    def detections(self, depth_mm: Depth) -> list[Detection]:
        """All that could be a hand in one undistorted frame, in millimetres, whatever the frames before held."""
        found = self._detections_at(depth_mm, self.detector.propose(depth_mm, self.camera), [])
        if self.box and not self._reported:
            middle = self.box.middle(depth_mm, self.camera)
            if middle is not None and not any(map(self._is_boxed, found)):
                found += self._detections_at(depth_mm, [Proposal(middle, _USUAL_HEAT)], found)
            for detection in filter(self._is_boxed, found):
                detection.presence += _BOXED
        if len(hands := [detection for detection in found if detection.presence >= 0]) == len(SIDES):
            pair_up(*hands)
        return found

    def _next(self, depth_mm: Depth) -> list[Hand]:
        seen = (self.fast and self._followed(depth_mm)) or self._searched(depth_mm)
        for track in self._tracks:
            track.update(seen.get(track))
        awaited = self._reported if self.box else []
        known = dict.fromkeys([*self._tracks, *seen])
        self._tracks = [track for track in known if track.frames_lost < PATIENCE or track in awaited]
        for track in seen:
            track.companions = (track.companions | set(seen)) & set(self._tracks)
        self._choose(list(seen))
        return [self._hand(track, seen[track]) for track in self._reported if track in seen]

    def _followed(self, depth_mm: Depth) -> dict[Track, Detection]:
        """One crop where each reported hand is heading, as its own side. Empty if the whole frame must be searched."""
        self._frames_unsearched += 1
        tracks, seen = [track for track in self._reported if not track.frames_lost], dict[Track, Detection]()
        may_be_another = len(tracks) < self._room or len(self._tracks) > len(tracks)
        if may_be_another and self._frames_unsearched >= _FRAMES_BETWEEN_SEARCHES:
            return {}
        for track in tracks:
            segment = track.is_settled and self.detector.segment(depth_mm, self.camera, track.expected_xyz_mm)
            if not segment or any(segment.overlaps(other.segment) for other in seen.values()):
                return {}
            start = track.joints.mean(0) + segment.centre_xyz_mm - track.centre_xyz_mm
            seen[track] = detection = self._detection(segment, track.heat, [track.side], start)
            if track.support(detection) < 0 or not track.follows_on(detection):
                return {}
        return seen

    def _searched(self, depth_mm: Depth) -> dict[Track, Detection]:
        """Every hand in the frame. One that is no known track's begins its own."""
        self._frames_unsearched, found = 0, self.detections(depth_mm)
        seen = matched(self._tracks, found)
        # A hand that touches another, or is partly hidden, may have no proposal of its own.
        for track in self._tracks:
            if track.frames_lost < _FRAMES_COASTED and not (track in seen and track.follows_on(seen[track])):
                taken = [other for other in found if other.presence >= 0] + list(seen.values())
                ahead = self._detections_at(depth_mm, [Proposal(track.expected_xyz_mm, track.heat)], taken)
                if ahead and track.follows_on(ahead[0]):
                    seen[track] = ahead[0]
        for detection in sorted(found, key=lambda detection: detection.centre_xyz_mm[2]):
            if detection.presence >= 0 and detection not in seen.values():
                seen[Track.begun(self._numbers_used, detection)] = detection
                self._numbers_used += 1
        return seen

    def _detections_at(self, depth_mm: Depth, proposals: list[Proposal], taken: list[Detection]) -> list[Detection]:
        """One for each hand there that is not taken."""
        segments: list[tuple[Segment, float]] = []
        for place, heat in proposals:
            hands = (other.centre_xyz_mm for other, _ in segments if other.presence > 0)
            if all(np.linalg.norm(place - centre) > _ONE_HAND_MM for centre in hands):
                segment = self.detector.segment(depth_mm, self.camera, place, mirrors=not self.fast)
                segments += [(segment, heat)] if segment and not is_hopeless(segment, heat) else []
        found: list[Detection] = []
        for segment, _ in sorted(segments, key=lambda pair: -pair[0].presence):
            if not any(segment.overlaps(other.segment) for other in (*taken, *found)):
                heat = next(heat for other, heat in segments if other is segment or segment.overlaps(other))
                found.append(self._detection(segment, heat, SIDES, segment.centre_xyz_mm))
        return found

    def _detection(self, segment: Segment, heat: float, sides: Sequence[Side], start_xyz_mm: Points) -> Detection:
        detection = Detection(PoseEstimate(self.backend.judge, segment, sides, start_xyz_mm), heat, self.fast)
        detection.left += {"auto": 0, "left": _NAMED_SIDE, "right": -_NAMED_SIDE}[self.hand]
        return detection

    def _is_boxed(self, thing: Detection | Track) -> bool:
        return self.box is not None and self.box.holds(thing.centre_xyz_mm, self.camera)

    def _choose(self, seen: list[Track]) -> None:
        """Fill the room with the nearest hands. A lost one gives way, except to a hand that was in view beside it."""
        wanted = [track for track in self._tracks if self.hand in ("auto", track.side)]
        if self.box and not self._reported:
            wanted = list(filter(self._is_boxed, wanted))
        self._reported = [track for track in self._reported if track in wanted]
        newcomers = [track for track in wanted if track in seen and track not in self._reported]
        for track in sorted(newcomers, key=lambda track: track.centre_xyz_mm[2]):
            lost = [other for other in self._reported if other not in seen and other not in track.companions]
            if len(self._reported) < self._room:
                self._reported.append(track)
            elif lost:
                self._reported[self._reported.index(lost[0])] = track

    def _hand(self, track: Track, detection: Detection) -> Hand:
        estimate = detection.estimate
        if estimate.backend is not self.backend:
            estimate = PoseEstimate(self.backend, detection.segment, [track.side], track.joints.mean(0))
        hand = estimate.hand(track.side, self.camera, self.fast)
        hand = estimate.measured(hand) if self.measures else hand
        if (joints := self.backend.own_joints(detection.segment.limb, track.side)) is not None:
            unknown = np.full(len(joints), np.nan, np.float32)
            hand = replace(hand, joints_xyz_mm=joints, joints_uv=to_pixels(joints, self.camera), confidence=unknown)
        presence, side_confidence = expit([track.presence, track.certainty]).tolist()
        margin_mm = detection.left_margin_mm * (1 if track.side == "left" else -1)
        return replace(
            hand, track=track.number, presence=presence, side_confidence=side_confidence, side_margin_mm=margin_mm
        )
