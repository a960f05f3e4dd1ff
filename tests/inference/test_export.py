import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from datamodules.depth import nyu
from handlab.export import onnx_file
from handlab.methods.awr.network import AWRArchitecture, AWRNetwork
from handlab.methods.depth_gan.network import DepthGAN, GANArchitecture
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.translator import Translator, TranslatorArchitecture
from handlab.skeletons import HAND21, ICVL16, NYU14
from tests.helpers import REPOSITORY, TINY, apart_mm

NETWORKS = {
    "two-stage dsf": lambda: DSFNetwork(replace(TINY, stages=2)),
    "awr": lambda: AWRNetwork(AWRArchitecture(32, False, 8, True, (8, 16), (1, 1), (16,)), NYU14, 300),
    "resnet-hand": lambda: DepthGAN(GANArchitecture(32, widths=(32,), blocks=1, hidden=16), ICVL16, 250),
}


@pytest.mark.parametrize(("options", "megabytes"), [([], 25), pytest.param(["--int8"], 9, marks=pytest.mark.slow)])
def test_the_packaged_file_turns_whole_frames_into_the_true_joints(handlab_ok, frames, truth, options, megabytes):
    assert "agree within" in handlab_ok("export", "--out", "models/hand.onnx", *options)
    assert Path("models/hand.onnx").stat().st_size < megabytes * 1e6
    assert [path.name for path in Path("models").iterdir()] == ["hand.onnx"]
    assert str(REPOSITORY).encode() not in Path("models/hand.onnx").read_bytes()
    session, mirror = onnxruntime.InferenceSession("models/hand.onnx"), np.float32([-1, 1, 1])
    inputs = {
        "depth_mm": np.stack([frames[0], frames[6][:, ::-1]]),
        "intrinsics": np.float32([nyu.CAMERA.intrinsics, nyu.CAMERA.mirrored(640).intrinsics]),
        "centre_xyz_mm": np.stack([truth[0].mean(0), truth[6].mean(0) * mirror]),
        "is_left": np.array([False, True]),
    }
    joints, vertices = session.run(None, inputs)
    assert apart_mm(joints, [truth[0], truth[6] * mirror]) < 8
    assert vertices.shape == (2, 800, 3)
    assert tuple(json.loads(session.get_modelmeta().custom_metadata_map["joints"])) == HAND21.joints


@pytest.mark.parametrize("method", NETWORKS)
def test_every_pose_method_exports(handlab_ok, method):
    network = NETWORKS[method]()
    for name, layer in network.named_parameters():  # new heads are near 0, and would hide a fault behind them
        if name.endswith(("map_head.weight", "output.weight")):
            layer.data.normal_(std=0.03)
    network.stored().write(Path("weights.safetensors"))
    handlab_ok("export", "--weights", "weights.safetensors", "--out", "hand.onnx")
    assert onnxruntime.InferenceSession("hand.onnx").get_outputs()[0].shape[1:] == [len(network.skeleton.joints), 3]
    # Changing a view in place is exported as scattering, which takes as long as several convolutions.
    assert "ScatterND" not in {node.op_type for node in onnx.load("hand.onnx").graph.node}


def test_a_file_that_disagrees_is_not_written(handlab_fails, monkeypatch):
    NETWORKS["resnet-hand"]().stored().write(Path("weights.safetensors"))
    traced = onnx_file._traced

    def then_changed(model):
        model.network.cube_mm += 20
        return traced(model)

    monkeypatch.setattr(onnx_file, "_traced", then_changed)
    assert "differ by" in handlab_fails("export", "--weights", "weights.safetensors", "--out", "hand.onnx")
    assert not list(Path().glob("*.onnx"))


def test_mistakes_are_named(handlab_fails):
    Path("old.onnx").write_text("mine")
    Translator(TranslatorArchitecture(32, width=2, blocks=1)).stored().write(Path("t.safetensors"))
    assert "will not replace it" in handlab_fails("export", "--out", "old.onnx", "--overwrite")
    assert "names the file" in handlab_fails("export", "--out", "folder")
    assert "finds no joints" in handlab_fails("export", "--weights", "t.safetensors", "--out", "new.onnx")
