"""The rules of identity and side, on detections whose evidence is scripted."""

from types import SimpleNamespace

import numpy as np
import pytest

from handlab.tracking.detection import pair_up
from handlab.tracking.tracks import Track, matched

POSES = np.random.default_rng(0).normal(0, 50, (2, 21, 3))


def detection(x_mm=0.0, left=-6.0, pose=0, presence=5.0):
    centre = np.float32([x_mm, 0, 600])
    return SimpleNamespace(
        centre_xyz_mm=centre,
        left=left,
        presence=presence,
        heat=0.5,
        has_both_sides=True,
        joints=lambda _: POSES[pose] + centre,
    )


def sides_through(*lefts):
    track, sides = Track.begun(0, detection()), ""
    for left in lefts:
        found = detection(left=left)
        assert matched([track], [found])
        track.update(found)
        sides += track.side[0]
    return sides


def test_a_side_outlasts_frames_that_are_sure_of_the_other_and_changes_only_for_good():
    assert sides_through(-6, 50, -6, 50, 50, -6) == "rrrrrr"
    assert sides_through(50, 50, 50, 50, -50, -50, 50) == "rrrllll"


def test_hands_that_cross_are_told_apart_by_their_poses_and_sides():
    tracks = [Track.begun(0, detection(20)), Track.begun(1, detection(-20, 6, pose=1))]
    crossed = [detection(20, 1, pose=1), detection(-20, -1)]
    assert [matched(tracks, crossed)[track] for track in tracks] == crossed[::-1]


@pytest.mark.parametrize(
    ("found", "is_same"),
    [
        (detection(left=8, pose=1), False),
        (detection(900, pose=1), True),
        (detection(900, left=1), False),
        (detection(presence=-1), True),
        (detection(presence=-1, pose=1), False),
        (detection(presence=-3), False),
    ],
    ids=["another hand here", "found again far off", "other side far off", "steady", "faint and unlike", "no hand"],
)
def test_what_continues_a_track(found, is_same):
    assert bool(matched([Track.begun(0, detection())], [found])) == is_same


def test_a_doubtful_hand_beside_a_plain_one_is_the_other_side_and_two_plain_ones_stay():
    pair_up(plain := detection(left=-8), doubtful := detection(left=-1))
    assert plain.left < -6 < 0 < doubtful.left
    pair_up(plain, other := detection(left=-8))
    assert max(plain.left, other.left) < -3


def test_only_a_track_of_some_length_outlasts_a_wholly_new_pose_of_doubtful_side():
    track, jump = Track.begun(0, detection()), detection(left=3, pose=1)
    assert not matched([track], [jump])
    track.update(detection())
    assert matched([track], [jump])
