from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.detection import keeps_tracks, tracked
from benchmarks.staged import Scripts
from datamodules.simulate.person import Person
from datamodules.simulate.sensor import Sensor
from handlab.geometry import render_depth
from handlab.geometry.rng import Rng
from handlab.sensing.cameras import PRESETS
from handlab.tracking.smoothing import Smoother
from tests.helpers import apart_mm

CAMERA = PRESETS["kinect2"]
ARM = Person(2, Rng(5)).perform(torch.tensor([0]), torch.ones(1), with_body=False)
RIGHT_AT, LEFT_AT = (-190, 0), (190, 0)


@pytest.fixture(scope="module")
def scripts():
    return Scripts()


def scene(*hands, turn=None, plane_mm=0):
    """A frame of hands, each given as its side and the x, y and z of its middle, and their joints."""
    depths, joints = [np.full(CAMERA.size, plane_mm or np.inf, np.float32)], []
    for side, *place in hands:
        placing = torch.diag(torch.tensor([-1.0 if side == "left" else 1.0, 1, 1])) @ (
            torch.eye(3) if turn is None else turn
        )
        vertices, true = ((points - ARM.joints.mean(1)) @ placing.T + torch.tensor(place) for points in ARM[::2])
        depth = render_depth(vertices, ARM.faces, torch.tensor(CAMERA.intrinsics), CAMERA.size)[0].numpy()
        depths.append(np.where(depth > 0, depth, np.inf))
        joints.append(true[0].numpy())
    true_mm = np.nan_to_num(np.min(depths, axis=0), posinf=0)
    return Sensor(baseline_mm=0, window_px=3).measure(true_mm, CAMERA, np.random.default_rng(0)), *joints


def crossing(steps=8):
    """The right hand starts nearer, and the left hand ends nearer."""
    return [scene(("right", *RIGHT_AT, 640 + 20 * step), ("left", *LEFT_AT, 780 - 20 * step)) for step in range(steps)]


@pytest.mark.parametrize(
    ("options", "followed"),
    [({}, 1), ({"hand": "left"}, 2), ({"hand": "right"}, 1), ({"box": (270, 100, 240, 250)}, 2)],
)
def test_it_stays_with_the_nearer_or_the_named_hand(either_estimator, options, followed):
    scenes, tracker = crossing(), either_estimator.tracker(CAMERA, **options)
    hands = [tracker(frame) for frame, *_ in scenes]
    assert {hand.side for hand in hands} == {"right" if followed == 1 else "left"}
    assert apart_mm(hands, [found[followed] for found in scenes]) < 10


def test_a_lost_hand_is_awaited_beside_the_other_and_found_again_elsewhere(either_estimator):
    tracker, other = either_estimator.tracker(CAMERA), ("left", *LEFT_AT, 700)
    assert tracker(scene(("right", *RIGHT_AT, 620), other)[0]).side == "right"
    assert [tracker(scene(other)[0]) for _ in range(2)] == [None, None]
    frame, joints, _ = scene(("right", -150, -130, 850), other)
    assert apart_mm([tracker(frame)], [joints]) < 10


def test_unrelated_frames_give_what_they_would_alone(estimator):
    places = [("right", 0, 0, 700), ("left", 0, 0, 700), ("left", 200, 50, 500), ("right", -100, 0, 900)]
    tracker, scenes = estimator.tracker(CAMERA), list(map(scene, places))
    hands = [tracker(frame) for frame, _ in scenes]
    assert apart_mm(hands, estimator([frame for frame, _ in scenes], CAMERA)) == 0


def test_unrelated_frames_are_each_found_anew(either_estimator):
    places = [("right", 0, 0, 700), ("left", 0, 0, 700), ("left", 200, 50, 500), ("right", -100, 0, 900)]
    tracker, scenes = either_estimator.tracker(CAMERA), list(map(scene, places))
    hands = [tracker(frame) for frame, _ in scenes]
    assert [hand.side for hand in hands] == [side for side, *_ in places]
    assert apart_mm(hands, [joints for _, joints in scenes]) < 10
    assert tracker(scene()[0]) is None


def test_a_named_side_waits_for_a_hand_of_that_side(either_estimator):
    tracker, right = either_estimator.tracker(CAMERA, "left"), ("right", *RIGHT_AT, 620)
    assert [tracker(scene(right)[0]) for _ in range(2)] == [None, None]
    frame, _, joints = scene(right, ("left", *LEFT_AT, 800))
    assert apart_mm([tracker(frame)], [joints]) < 10


@pytest.mark.parametrize(("hands", "count"), [(1, 1), (2, 2), ("all", 3)])
def test_the_nearest_hands_are_reported_first(either_estimator, hands, count):
    frame, *joints = scene(("right", -250, 0, 700), ("left", 300, 0, 800), ("right", 30, -60, 900))
    found = either_estimator.tracker(CAMERA, hands=hands).update(frame)
    assert [hand.side for hand in found] == ["right", "left", "right"][:count]
    assert apart_mm(found, joints[:count]) < 10


def test_each_hand_keeps_its_number_through_a_loss(either_estimator):
    tracker = either_estimator.tracker(CAMERA, hands="all", smooth=True)
    right, left = ("right", *RIGHT_AT, 620), ("left", *LEFT_AT, 700)
    frames = [scene(right, left), scene(left), scene(), scene(("right", -150, -130, 850), left)]
    tracks = [[(hand.track, hand.side) for hand in tracker.update(frame)] for frame, *_ in frames]
    assert tracks == [[(0, "right"), (1, "left")], [(1, "left")], [], [(0, "right"), (1, "left")]]


def test_hands_that_cross_keep_their_tracks(either_estimator, scripts):
    assert keeps_tracks(tracked(either_estimator, scripts.crossing(seed=0)))


@pytest.mark.parametrize("is_worn", [False, True])
def test_a_flat_hand_is_followed_down_onto_a_table(estimator, scripts, is_worn):
    hands = [hand for (hand,) in tracked(estimator, scripts.lowering(0, is_worn, frames=6))]
    assert [hand and (hand.track, hand.side) for hand in hands] == [(0, "right")] * 6


def test_the_hand_is_found_when_the_elbow_is_nearer(either_estimator):
    towards_elbow = torch.nn.functional.normalize(ARM.vertices[0, -1] - ARM.joints[0, 0], dim=0)
    halfway = torch.nn.functional.normalize(towards_elbow + torch.tensor([0, 0.8, -0.6]), dim=0)
    frame, joints = scene(("right", 0, -100, 800), turn=2 * halfway[:, None] * halfway - torch.eye(3))
    assert apart_mm([either_estimator(frame, CAMERA)], [joints]) < 15


def test_a_wall_just_behind_a_hand_does_not_change_it(estimator):
    reach_mm = float((ARM.joints - ARM.joints.mean(1))[..., 2].max())
    frame, joints = scene(("right", 0, 0, 705), plane_mm=705 + reach_mm + 25)
    assert apart_mm([hand := estimator(frame, CAMERA)], [joints]) < 8
    assert hand.fit_mm < 4


def test_measuring_the_fit_changes_no_hand_in_the_fast_mode(fast_estimator, frames):
    bare, measured = (list(map(fast_estimator.tracker("nyu", measure_fit=fit), frames)) for fit in (None, True))
    assert apart_mm(bare, measured) == 0
    assert np.isnan([hand.fit_mm for hand in bare]).all()
    assert max(hand.fit_mm for hand in measured) < 4


def test_smoothing_steadies_a_still_hand_and_hardly_delays_a_moving_one(fast_estimator, frames):
    hand, random = fast_estimator(frames[0], "nyu"), np.random.default_rng(0)

    def error_ratio(speed_mm):
        smoother, true = Smoother(CAMERA), [hand.joints_xyz_mm + np.float32([speed_mm * n, 0, 0]) for n in range(60)]
        noisy = [replace(hand, joints_xyz_mm=joints + random.normal(0, 1, (21, 3))) for joints in true]
        return apart_mm(list(map(smoother, noisy)), true) / apart_mm(noisy, true)

    assert error_ratio(0) < 0.6
    assert error_ratio(15) < 1.15
