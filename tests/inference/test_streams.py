import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import roma
import torch

import handlab
from datamodules.simulate.recording import simulate_recording
from handlab.hand import HandModel
from handlab.methods.awr.network import AWRArchitecture, AWRNetwork
from handlab.methods.stored import StoredNetwork
from handlab.sensing.cameras import PRESETS
from handlab.sensing.recordings import list_frames
from handlab.sensing.sources import Frame
from handlab.skeletons import NYU14, Skeleton
from handlab.workflows.predict import track
from tests.helpers import read_csv

CAMERA = PRESETS["kinect2"]
TINY = AWRArchitecture(crop_size=32, stem_width=8, widths=(8, 8, 8, 8), blocks=(1, 1, 1, 1))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    simulate_recording(root := tmp_path_factory.mktemp("stream") / "frames", 3, seed=1)
    return root


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_hands_parameters_give_its_mesh_back(recording, side):
    depth_mm, sign, estimator = list_frames(recording)[0].read(), 1, handlab.load()
    if side == "left":
        depth_mm, sign = depth_mm[:, ::-1], -1
    (hand,) = estimator.tracker(CAMERA).update(depth_mm, 2.5)
    assert (hand.side, hand.track, hand.time_s) == (side, 0, 2.5)
    model: HandModel = estimator.network.hand
    pose = torch.cat([torch.zeros(3), torch.from_numpy(hand.pose).flatten()])[None]
    mesh = model(pose, torch.from_numpy(hand.shape)[None])
    resting = hand.scale * (mesh.vertices[0] - mesh.joints[0, 0]).numpy() * [sign, 1, 1]
    assert roma.is_rotation_matrix(torch.from_numpy(hand.wrist_rotation), 1e-4)
    np.testing.assert_allclose(resting @ hand.wrist_rotation.T + hand.wrist_xyz_mm, hand.vertices_xyz_mm, atol=0.05)


def test_a_source_that_can_be_read_only_once_is_tracked_with_its_times(recording):
    estimator = handlab.load(fast=True)
    live = (
        Frame(name=file.name, pixels=file.read(), sequence="live", camera=CAMERA, time_s=number / 30)
        for number, file in enumerate(list_frames(recording))
    )
    hands = [hand for _, found in track(live, lambda frame: estimator.tracker(frame.camera)) for hand in found]
    assert [(hand.track, hand.time_s) for hand in hands] == [(0, 0), (0, 1 / 30), (0, 2 / 30)]


def test_uvd_text_has_a_row_for_every_frame(recording, handlab_ok):
    np.save("take.npy", [list_frames(recording)[0].read(), np.zeros(CAMERA.size)])
    handlab_ok("predict", "take.npy", "--camera", "kinect2", "--fast", "--uvd", "--out", "own")
    found, empty = np.loadtxt("own/joints_uvd.txt")
    table = [float(row[column]) for row in read_csv("own/joints.csv") for column in ("u", "v", "z_mm")]
    np.testing.assert_allclose(found, table, atol=0.01)
    assert np.isnan(empty).all()
    handlab_ok("predict", "take.npy", "--camera", "kinect2", "--fast", "--uvd", "nyu", "--out", "nyu")
    assert np.loadtxt("nyu/joints_uvd.txt")[0, :3] == pytest.approx(found[-3:], abs=0.01)  # the little finger's tip


def test_weights_keep_a_skeleton_of_any_name():
    skeleton = Skeleton("nyu14", ["nail", "knuckle"], [("knuckle", "nail")], {"nail": {"index_tip": 1.0}})
    AWRNetwork(TINY, skeleton, 250).stored().write(Path("own.safetensors"))
    assert vars(AWRNetwork.load("own.safetensors").skeleton) == vars(skeleton)
    assert skeleton != NYU14


def test_weights_never_import_the_module_that_they_name(recording, handlab_fails, monkeypatch):
    Path("stranger.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    description, tensors = AWRNetwork(TINY, NYU14, 250).stored()
    StoredNetwork(description | {"method": "stranger.Network"}, tensors).write(Path("w.safetensors"))
    assert "--plugin" in handlab_fails(
        "predict", recording, "--camera", "kinect2", "--weights", "w.safetensors", "--out", "o"
    )
    assert not Path("ran").exists()


def test_sources_trackers_and_writers_run_without_torch():
    modules = (
        "handlab.sensing.recordings, handlab.tracking.tracker, handlab.tracking.photos, handlab.outputs.predictions"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['torch'] = None; import {modules}"], check=True)
