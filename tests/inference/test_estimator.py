import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from datamodules.depth import nyu
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.inference.estimator import HandEstimator
from handlab.methods.awr.network import AWRArchitecture, AWRNetwork
from handlab.methods.weight_files import PACKAGED_DETECTOR, PACKAGED_FILE
from handlab.nn.fusing import fuse_for_inference
from handlab.sensing.cameras import Camera
from handlab.sensing.depth import read_depth
from handlab.skeletons import ICVL16
from tests.helpers import DATA, DEVICES, apart_mm


def signed_volume(hand):
    a, b, c = (hand.vertices_xyz_mm - hand.vertices_xyz_mm.mean(0))[hand.faces].swapaxes(0, 1)
    return np.sum(a * np.cross(b, c)) / 6


def test_the_packaged_weights_are_small_and_accurate_and_the_default_mode_is_better(
    estimator, fast_estimator, frames, truth
):
    careful, quick = estimator(frames, "nyu"), fast_estimator(list(frames), "nyu")
    assert [hand.side for hand in careful + quick] == ["right"] * 24
    assert apart_mm(careful, truth) < apart_mm(quick, truth) < 8
    assert np.mean([hand.fit_mm for hand in careful]) < np.mean([hand.fit_mm for hand in quick])
    assert PACKAGED_FILE.stat().st_size + PACKAGED_DETECTOR.stat().st_size <= 20e6


def test_confidence_falls_as_the_error_grows(either_estimator, frames, truth):
    blotted = frames.copy()
    blotted[:, :, np.arange(640) % 60 < 18] = 0
    hands = zip(
        either_estimator([*frames[::2], *blotted[1::2]], "nyu", "right"), [*truth[::2], *truth[1::2]], strict=True
    )
    pairs = np.hstack([[h.confidence, np.linalg.norm(h.joints_xyz_mm - true, axis=1)] for h, true in hands if h])
    assert 0 < pairs[0].min() < pairs[0].max() <= 1
    assert spearmanr(*pairs).statistic < -0.35


@pytest.mark.parametrize("device", DEVICES[1:])
def test_a_gpu_gives_the_same_hand(estimator, frames, device):
    assert apart_mm([HandEstimator.load(device=device)(frames[0], "nyu")], [estimator(frames[0], "nyu")]) < 0.5


def test_the_packed_network_answers_as_the_plain_one(estimator):
    crops, window = (
        torch.rand(3, *[estimator.network.crop_size] * 2),
        CropWindow.around(torch.rand(3, 3) + 600, torch.full((3,), 250.0)),
    )
    with torch.no_grad():
        torch.testing.assert_close(
            *(n(crops, window)[-1].maps for n in (fuse_for_inference(estimator.network), estimator.network)),
            atol=1e-3,
            rtol=1e-3,
        )


def test_a_mirrored_frame_gives_the_mirrored_left_hand(estimator, frames):
    right, left = estimator(frames[0], "nyu"), estimator(frames[0][:, ::-1], nyu.CAMERA.mirrored(640))
    assert left.side == "left"
    assert apart_mm([left.joints_xyz_mm * [-1, 1, 1]], [right]) < 2
    assert min(signed_volume(left), signed_volume(right)) > 0


def test_the_previous_hand_hands_on_its_track(fast_estimator, frames):
    earlier = replace(fast_estimator(frames[0], "nyu"), track=7)
    assert fast_estimator(frames[1], "nyu", previous=earlier).track == 7
    assert fast_estimator(frames[1][:, ::-1], nyu.CAMERA.mirrored(640), previous=earlier).track == 8


def test_weights_of_format_1_get_their_side_and_their_pixels_from_the_packaged_networks(frames):
    hand = HandEstimator.load(DATA / "format-1/weights.safetensors")(frames[0][:, ::-1], nyu.CAMERA.mirrored(640))
    assert (hand.side, hand.presence > 0.9) == ("left", True)


def test_metres_and_half_the_resolution_give_the_same_hand(estimator, frames):
    hand = estimator(frames[0], "nyu")
    assert apart_mm([estimator(np.where(frames[0] > 0, frames[0] / 1000, np.nan), "nyu")], [hand]) < 0.3
    assert apart_mm([estimator(frames[0][::2, ::2], np.divide(nyu.CAMERA.intrinsics, 2))], [hand]) < 2.5


def test_a_distorting_lens_gives_the_same_hand_at_its_own_pixels(estimator, frames):
    lens = Camera(*nyu.CAMERA.intrinsics, distortion=(-0.9, 0.2, 0.03, 0.02))
    pixels, matrix = (
        np.mgrid[:480, :640][::-1].reshape(2, -1).T.astype(np.float32),
        [[588.03, 0, 320], [0, 587.07, 240], [0, 0, 1]],
    )
    sources = cv2.undistortPoints(pixels[:, None], np.array(matrix), np.array(lens.distortion), P=np.array(matrix))
    sources = sources.reshape(480, 640, 2)
    plain, bent = estimator(frames[0], "nyu"), estimator(cv2.remap(frames[0], sources, None, cv2.INTER_NEAREST), lens)
    assert apart_mm([bent], [plain]) < 2
    columns, rows = bent.joints_uv.round().astype(int).T
    assert np.linalg.norm(sources[rows, columns] - plain.joints_uv, axis=1).mean() < 2
    assert np.linalg.norm(bent.joints_uv - plain.joints_uv, axis=1).max() > 3


def test_a_network_without_a_hand_model_gives_its_own_joints(frames):
    sizes = AWRArchitecture(crop_size=32, stem_width=8, widths=(8, 16), blocks=(1, 1), decoder_widths=(16,))
    estimator = HandEstimator(AWRNetwork(sizes, ICVL16, 250), fast=True)
    assert estimator.joint_names == ICVL16.joints
    assert estimator(frames[0], "nyu").joints_uv.shape == (16, 2)


def test_a_batch_keeps_the_place_of_a_frame_without_a_hand(fast_estimator, frames):
    assert [hand is None for hand in fast_estimator(np.stack([0 * frames[0], frames[0]]), "nyu")] == [True, False]
    assert fast_estimator(np.zeros((480, 640, 1), np.uint16), "nyu") is None


@pytest.mark.parametrize(
    ("options", "message"), [({"hand": "Left"}, "auto, left, right"), ({"box": (1, 2, 0, 4)}, "box is")]
)
def test_bad_options_are_refused(estimator, frames, options, message):
    with pytest.raises(InputError, match=message):
        estimator(frames[0], "nyu", **options)


@pytest.mark.parametrize("hands", [0, 1.5, "both"])
def test_a_bad_number_of_hands_is_refused(estimator, hands):
    with pytest.raises(InputError, match="hands must be"):
        estimator.tracker("nyu", hands=hands)


def test_real_kinect_frames(estimator, samples):
    *with_hand, empty_room = sorted((samples / "data/depth/kinect2_unlabelled").glob("*.png"))
    hands = [estimator(read_depth(path), "kinect2") for path in with_hand[::6]]
    assert np.mean([hand.side == "left" for hand in hands]) > 0.9
    assert np.median([hand.fit_mm for hand in hands]) <= 4
    assert estimator(read_depth(empty_room), "kinect2") is None


def test_importing_handlab_and_asking_for_help_load_nothing_heavy():
    script = (
        "import sys, datamodules; from handlab.cli.main import build_parser; build_parser();"
        "print({'torch', 'numpy', 'lightning'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
