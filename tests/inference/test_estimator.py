import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import handlab
from datamodules import nyu_files
from handlab.errors import InputError
from handlab.methods import stored
from handlab.sensing.frames import read_depth
from handlab.skeletons import NYU36


@pytest.fixture(scope="module")
def estimator():
    return handlab.load()


@pytest.fixture(scope="module")
def frames(nyu_root):
    return [nyu_files.read_frame(nyu_root / "train" / nyu_files.frame_name(0, row))[0] for row in range(12)]


def signed_volume(hand):
    a, b, c = (hand.vertices_xyz_mm - hand.vertices_xyz_mm.mean(0))[hand.faces].swapaxes(0, 1)
    return np.sum(a * np.cross(b, c)) / 6


def test_the_packaged_weights_are_small_and_accurate_on_the_simulated_sensor(estimator, frames, nyu_root):
    hands = [estimator(frame, "nyu") for frame in frames]
    joints = NYU36.from_hand21() @ np.stack([hand.joints_xyz_mm for hand in hands])
    assert np.linalg.norm(joints - nyu_files.read_joints(nyu_root / "train")[0], axis=-1).mean() < 10
    assert [hand.side for hand in hands] == ["right"] * 12
    assert all(0 < hand.confidence.min() <= hand.confidence.max() <= 1 for hand in hands)
    assert stored._PACKAGED_FILE.stat().st_size <= 12e6


def test_a_mirrored_frame_gives_the_mirrored_left_hand(estimator, frames):
    right, left = estimator(frames[0], "nyu"), estimator(frames[0][:, ::-1], nyu_files.CAMERA.mirrored(640))
    assert left.side == "left"
    assert np.linalg.norm(left.joints_xyz_mm * [-1, 1, 1] - right.joints_xyz_mm, axis=-1).mean() < 2
    assert min(signed_volume(left), signed_volume(right)) > 0


def test_the_previous_frame_settles_a_close_call_only_if_it_is_the_same_hand(estimator, frames, monkeypatch):
    monkeypatch.setattr("handlab.inference.estimator._MAX_RELUCTANCE_MM", 100)
    hand = estimator(frames[0], "nyu")

    def side_after(margin_mm, moved_mm=0):
        left = replace(hand, side="left", side_margin_mm=margin_mm, joints_xyz_mm=hand.joints_xyz_mm + moved_mm)
        return estimator(frames[0], "nyu", previous=left).side

    assert side_after(1.1 * hand.side_margin_mm) == "left"
    assert side_after(0.9 * hand.side_margin_mm) == "right"
    assert side_after(1.1 * hand.side_margin_mm, moved_mm=200) == "right"


def test_metres_give_the_same_hand(estimator, frames):
    in_metres = estimator(np.where(frames[0] > 0, frames[0] / 1000, np.nan), "nyu")
    np.testing.assert_allclose(in_metres.joints_xyz_mm, estimator(frames[0], "nyu").joints_xyz_mm, atol=1)


def test_an_empty_frame_has_no_hand(estimator):
    assert estimator(np.zeros((480, 640), np.uint16), "nyu") is None


def test_an_unknown_side_is_refused(estimator, frames):
    with pytest.raises(InputError, match="auto, left, right"):
        estimator(frames[0], "nyu", hand="Left")


def test_real_kinect_frames(estimator, samples):
    *with_hand, empty_room = sorted((samples / "data/depth/kinect2_unlabelled").glob("*.png"))
    hands = [estimator(read_depth(path), "kinect2") for path in with_hand[::6]]
    assert np.mean([hand.side == "left" for hand in hands]) > 0.9
    assert np.median([hand.fit_mm for hand in hands]) < 5
    assert estimator(read_depth(empty_room), "kinect2") is None


def test_importing_handlab_and_asking_for_help_load_nothing_heavy():
    script = (
        "import sys, datamodules; from handlab.cli.main import build_parser; build_parser();"
        "print({'torch', 'numpy', 'lightning'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
