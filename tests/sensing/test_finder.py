import numpy as np
import pytest

from datamodules.depth import nyu
from handlab.sensing.cameras import PRESETS
from handlab.sensing.depth import read_depth
from handlab.sensing.detector import find_hand


def first_frame(root):
    return nyu.read_frame(root / "train" / nyu.frame_name(0, 0))


def test_finds_the_hand_in_front_of_a_body(nyu_root):
    for row, joints in enumerate(nyu.read_joints(nyu_root / "train")[0]):
        centre = find_hand(*nyu.read_frame(nyu_root / "train" / nyu.frame_name(0, row)))
        assert np.linalg.norm(centre - joints.mean(0)) < 45


def test_nearer_specks_and_a_nearer_desk_do_not_move_it(nyu_root):
    depth, camera = first_frame(nyu_root)
    cluttered = depth.copy()
    cluttered[::37, ::41] = 300
    cluttered[440:] = np.linspace(470, 330, 40)[:, None]
    assert np.linalg.norm(find_hand(cluttered, camera) - find_hand(depth, camera)) < 10


@pytest.mark.parametrize("wall_mm", [0, 600, 3000])
def test_an_empty_frame_or_a_wall_has_no_hand(wall_mm):
    assert find_hand(np.full((480, 640), wall_mm, np.float32), PRESETS["nyu"]) is None


def test_finds_the_hand_in_every_real_kinect_frame_that_has_one(samples):
    *with_hand, _ = sorted((samples / "data/depth/kinect2_unlabelled").glob("*.png"))
    depths = [find_hand(read_depth(path), PRESETS["kinect2"])[2] for path in with_hand]
    assert 550 < min(depths) < max(depths) < 750
