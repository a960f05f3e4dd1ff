import json

import numpy as np
import pytest

from handlab.sensing.recordings import list_frames
from tests.helpers import read_csv


def hands_in(estimator, folder, step=1):
    tracker = estimator.tracker(json.loads((folder / "camera.json").read_text()), hands="all")
    return {frame.name: tracker.update(frame.read()) for frame in list_frames(folder)[::step]}


def test_rooms_have_no_hands(estimator, samples):
    rooms = [hands_in(estimator, samples / "data/real/no_hand" / room, 3) for room in ("kitchen", "office")]
    assert sum(len(hands) for room in rooms for hands in room.values()) <= 1


def test_two_hands_that_handle_things_are_found_with_their_sides(estimator, samples):
    folder = samples / "data/real/two_hands"
    hands, found = hands_in(estimator, folder), 0
    for label in read_csv(folder / "hands.csv"):
        middles = [
            (h.joints_uv.min(0) + h.joints_uv.max(0)) / 2 for h in hands[label["frame"]] if h.side == label["hand"]
        ]
        found += any(np.linalg.norm(middle - (float(label["u"]), float(label["v"]))) < 70 for middle in middles)
    assert found >= 12
    assert sum(map(len, hands.values())) <= 15


@pytest.mark.parametrize(
    ("name", "unit_mm", "pixel"), [("open-hand", 1, (198, 98)), ("arm-from-above", 0.125, (247, 268))]
)
def test_a_hand_beside_a_neck_and_one_on_a_hanging_arm(estimator, samples, name, unit_mm, pixel):
    folder = samples / "data/real/missed" / name
    hand = estimator(list_frames(folder)[0].read(unit_mm), json.loads((folder / "camera.json").read_text()))
    assert np.linalg.norm(hand.joints_uv.mean(0) - pixel) < 35
    assert hand.fit_mm < 5


def test_a_pointing_hand_seen_from_behind_is_a_right_hand(estimator, samples):
    tracker = estimator.tracker("224.5,230.5,160,120")
    hands = [tracker(frame.read()) for frame in list_frames(samples / "data/real/cvar/P7")[:120:3]]
    assert np.mean([hand is not None and hand.side == "right" for hand in hands]) >= 0.9
