from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from PIL import Image

import handlab
from handlab.errors import InputError
from handlab.methods.dpn.network import DPN, DPNArchitecture
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.network import Maps
from handlab.methods.nsrm.network import NSRM, NSRMArchitecture
from handlab.methods.tripose.network import TriPose3D, TriPoseArchitecture
from handlab.methods.tripose.scale import ADULT_BONES_MM, bones_of
from handlab.sensing.photos import photo_size, read_photo
from tests.helpers import read_csv

SMALL = {"crop_size": 64, "features": 8, "opening_width": 8, "width": 8, "depth": 1, "stages": 2, "stride": 4}
NETWORKS = {
    "dpn": lambda: DPN(DPNArchitecture(**SMALL | {"backbone": "test_efficientnet", "stride": 8})),
    "nsrm": lambda: NSRM(NSRMArchitecture(**SMALL, backbone="test_resnet", trunk="upsampled")),
    "tripose": lambda: TriPose3D(TriPoseArchitecture(64, backbone="test_resnet", width=8, skips=True)),
}
SPOTS = np.array([[400.3, 150.6], [460.8, 170.2], [420.5, 215.4]])


def spots(shift=0):
    rows, columns = np.mgrid[:300, :560]
    glows = [np.exp(-((columns - u - shift) ** 2 + (rows - v) ** 2) / 200) for u, v in SPOTS]
    return (255 * np.stack(glows, axis=-1)).round().astype(np.uint8)


@pytest.fixture
def weights(monkeypatch):
    """Of a network whose joints are a red, a green and a blue spot, seven times over."""

    def colours(_, pixels):
        return Maps(torch.nn.functional.avg_pool2d(pixels.permute(0, 3, 1, 2) / 255, 4).repeat(1, 7, 1, 1)[:, None])

    monkeypatch.setattr(NSRM, "forward", colours)
    network = NETWORKS["nsrm"]()
    network.decoding = Decoding(subpixel=True)
    network.stored().write(Path("weights.safetensors"))
    return "--weights", "weights.safetensors"


def found(frame, out="out"):
    return np.array(
        [[float(row[axis]) for axis in "uv"] for row in read_csv(f"{out}/joints.csv") if row["frame"] == frame]
    )


def test_a_folder_gives_keypoints_in_each_photos_own_pixels(handlab_ok, weights):
    Path("photos").mkdir()
    (exif := Image.Exif())[274] = 6
    Image.fromarray(spots()).save("photos/=plain.PNG")
    Image.fromarray(np.rot90(spots())).save("photos/turned.jpg", exif=exif, quality=95)
    Image.fromarray(spots()).resize((4480, 2400)).save("photos/large.jpg", quality=95)
    Image.new("L", (99, 70)).save("photos/wall.png")
    Image.new("I;16", (99, 70)).save("photos/depth.png")
    Path("photos/broken.jpg").write_text("no picture")
    Path("photos/notes.txt").write_text("hello")
    for again in ([], ["--overwrite"]):  # which must not take the overlays for photos
        printed = handlab_ok("predict", "photos", *weights, "--out", "photos/out", *again)
        assert all(count in printed for count in ("3 ok", "2 unreadable", "1 no_hand"))
    for name, scale in (("./=plain.PNG", 1), ("turned.jpg", 1), ("large.jpg", 8)):
        assert np.abs((found(name, "photos/out")[:3] + 0.5) / scale - 0.5 - SPOTS).max() < 0.7
    assert {row["x_mm"] for row in read_csv("photos/out/joints.csv")} == {""}
    assert Image.open("photos/out/overlays/turned.jpg.jpg").size == (560, 300)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_the_size_in_the_header_is_that_of_the_upright_photo(suffix):
    (exif := Image.Exif())[274] = 8
    Image.new("RGB", (30, 20)).save(path := Path(f"photo.{suffix}"), exif=exif)
    assert photo_size(path) == read_photo(path).shape[1::-1] == (20, 30)


def test_a_video_is_followed_from_its_box(handlab_ok, weights):
    video = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 30, (560, 300))
    for frame in range(4):
        video.write((spots(-20 * frame) // 2 + spots(-350))[..., ::-1].copy())  # a brighter one stands by
    video.release()
    handlab_ok("predict", "clip.mp4", *weights, "--out", "out", "--box", "390,140,80,80")
    assert np.abs(found("clip.mp4#3")[:3] - SPOTS - [-60, 0]).max() < 2
    assert Image.open("out/animation.gif").n_frames == 4


def test_a_search_drops_an_answer_that_ignores_the_picture(weights, monkeypatch):
    joints = 32 + 14 * torch.rand(1, 21, 2).sub(0.5).sign()
    monkeypatch.setattr(
        NSRM, "locate", lambda _, crops: (joints.expand(len(crops), -1, -1), torch.ones(len(crops), 21))
    )
    estimator = handlab.load_rgb(weights[1])
    assert estimator(spots()) is None
    assert estimator(spots(), box=(390, 140, 80, 80)) is not None


def test_mistakes_are_named(handlab_fails, weights):
    Image.fromarray(spots()).save("a.png")
    Path("clip.mov").write_text("no video")
    command = ("predict", *weights, "--out", "out")
    assert "Leave --camera out" in handlab_fails(*command, "a.png", "--camera", "nyu")
    assert "not within 560 x 300" in handlab_fails(*command, "a.png", "--box", "600,0,50,50")
    assert "clip.mov: it is not a video" in handlab_fails(*command, "clip.mov")
    with pytest.raises(InputError, match="load_rgb"):
        handlab.load(weights[1])
    with pytest.raises(InputError, match="reads depth"):
        handlab.load_rgb("packaged")
    with pytest.raises(InputError, match="RGB bytes"):
        handlab.load_rgb(weights[1])(spots() / 255)


def test_a_3d_network_writes_millimetres_from_the_pelvis(handlab_ok, monkeypatch):
    joints = 32 + torch.randn(1, 15, 3) * torch.tensor([12, 12, 50])
    monkeypatch.setattr(
        TriPose3D, "locate", lambda _, crops: (joints.expand(len(crops), -1, -1), torch.ones(len(crops), 15))
    )
    NETWORKS["tripose"]().stored().write(Path("weights.safetensors"))
    Image.fromarray(spots()).save("a.png")
    handlab_ok("predict", "a.png", "--weights", "weights.safetensors", "--out", "out")
    written = torch.tensor([[[float(row[f"{axis}_mm"]) for axis in "xyz"] for row in read_csv("out/joints.csv")]])
    assert not written[0, 0].any()
    assert bones_of(written).norm(dim=2).sum() == pytest.approx(ADULT_BONES_MM, abs=1)


def test_the_exported_file_crops_and_decodes_as_python_does(handlab_ok, weights):
    handlab_ok("export", *weights, "--out", "hand.onnx")
    inputs = {"photo": spots()[None], "box": np.float32([[395, 145, 70, 75]])}
    joints_uv, confidence = onnxruntime.InferenceSession("hand.onnx").run(None, inputs)
    assert np.abs(joints_uv[0, :3] - SPOTS).max() < 0.2
    assert confidence.min() > 0.5


@pytest.mark.parametrize("method", ["dpn", "tripose"])
def test_the_networks_export(handlab_ok, method):
    network = NETWORKS[method]()
    network.decoding = Decoding(subpixel=True, flip=True)
    for name, layer in network.named_parameters():  # new heads and offsets are near 0, and would hide a fault
        if layer.ndim == 4 and layer.std() < 0.002 and "backbone" not in name:
            layer.data.normal_(std=0.3)
    if network.has_depth:  # or its joints all but coincide, and sizing them to a body magnifies every rounding error
        network.head.weight.data *= 100
    network.stored().write(Path("weights.safetensors"))
    assert "agree within" in handlab_ok("export", "--weights", "weights.safetensors", "--out", "model.onnx")
    assert len(onnxruntime.InferenceSession("model.onnx").get_outputs()) == 2 + network.has_depth
