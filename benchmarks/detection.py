"""The whole estimator on held-out rendered scenes."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

import handlab
from benchmarks.scenes import TEST_SEED
from benchmarks.staged import CAMERA, Scripts, Staged, lone_scenes
from benchmarks.timing import Ratio
from handlab.inference.estimator import HandEstimator
from handlab.tracking.results import Hand

_SEQUENCES, _HOLDING, _SCENES = 10, 100, 300
_FOUND_MM, _ASIDE_MM, _PLAIN_JOINTS = 60.0, 110.0, 7
_BINS = 5


def found(hands: Sequence[Hand], joints: np.ndarray) -> Hand | None:
    """The one that is where these joints are."""
    return next((hand for hand in hands if np.linalg.norm((hand.joints_xyz_mm - joints).mean(0)) < _FOUND_MM), None)


def tracked(estimator: HandEstimator, frames: Iterator[Staged]) -> list[list[Hand | None]]:
    """For each frame, what was reported of each true hand."""
    tracker = estimator.tracker(CAMERA, hands="all", measure_fit=False)
    reports = ((tracker.update(frame.depth_mm), frame) for frame in frames)
    return [[found(hands, joints) for joints in frame.joints] for hands, frame in reports]


def keeps_tracks(sequence: list[list[Hand | None]]) -> bool:
    """Both hands are found before and after they cross, and each has one number of its own and its true side."""
    ends, steps = sequence[0] + sequence[-1], [[hand for hand in each if hand] for each in zip(*sequence, strict=True)]
    right, left = ({(hand.track, hand.side) for hand in each} for each in steps)
    return all(ends) and (right, left) in [({(n, "right")}, {(1 - n, "left")}) for n in (0, 1)]


def measure() -> Iterator[Ratio]:
    estimator, scripts, seeds = handlab.load(), Scripts(), range(TEST_SEED, TEST_SEED + _SEQUENCES)
    for view, is_worn in (("above", False), ("the head", True)):
        hands = [hand for seed in seeds for (hand,) in tracked(estimator, scripts.lowering(seed, is_worn))]
        yield Ratio(
            f"A hand lowered onto a table, from {view}: found",
            np.mean(list(map(bool, hands))),
            "0.98",
            f"{len(hands)} frames",
        )
    kept = [keeps_tracks(tracked(estimator, scripts.crossing(seed))) for seed in seeds]
    yield Ratio("Hands that cross: both keep their tracks", float(np.mean(kept)), "1", f"{len(kept)} sequences")

    errors, alone = [], {"empty": 0, "elsewhere": 0, "second_hand": 0, "second_person": 0, "flat": 0}
    for frame in lone_scenes(_HOLDING, TEST_SEED, holding=1, distance_mm=(300, 1000), **alone):
        if frame.is_visible[0].sum() >= _PLAIN_JOINTS:
            hand = found(estimator.tracker(CAMERA, hands="all").update(frame.depth_mm), frame.joints[0])
            errors.append(
                np.linalg.norm(hand.joints_xyz_mm - frame.joints[0], axis=1)[frame.is_visible[0]].mean()
                if hand
                else np.nan
            )
    seen = f"{np.isfinite(errors).sum()} found of {len(errors)}, median {np.nanmedian(errors):.1f}"
    yield Ratio(
        "A hand that holds something: visible joints' error (mm)", float(np.nanmean(errors)), "at most 10", seen
    )

    said, is_hand = _confidences(estimator)
    bins = np.minimum(said * _BINS, _BINS - 1).astype(int)
    error = np.abs(np.bincount(bins, said - is_hand)).sum() / len(said)
    shares = ", ".join(f"{is_hand[bins == n].mean():.2f}" for n in np.unique(bins))
    yield Ratio(
        "Expected calibration error of `confidence`", error, "", f"{len(said)} detections; hands by fifth: {shares}"
    )


def _confidences(estimator: HandEstimator) -> tuple[np.ndarray, np.ndarray]:
    """Of the detections in lone scenes that plainly are a hand or are not, and which of them are."""
    rows = []
    for frame in lone_scenes(_SCENES, TEST_SEED, empty=0.3, elsewhere=0.2):
        for detection in estimator.tracker(CAMERA).detections(frame.depth_mm):
            distances = np.linalg.norm(frame.joints.mean(1) - detection.centre_xyz_mm, axis=1)
            is_hand = distances.min() < _FOUND_MM and frame.is_visible[distances.argmin()].sum() >= _PLAIN_JOINTS
            if is_hand or distances.min() > _ASIDE_MM:
                rows.append((expit(detection.presence), is_hand))
    said, is_hand = np.array(rows).T
    return said, is_hand
