import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from handlab.skeletons import HAND21
from handlab.workflows import predict
from tests.helpers import DATA, read_csv

PREDICT = ("predict", "in", "--camera", "nyu", "--out", "out")


@pytest.fixture(autouse=True)
def _one_frame(nyu_root, _own_folder_and_seed):
    Path("in").mkdir()
    shutil.copy(nyu_root / "train/depth_1_0000001.png", "in/a.png")


def test_every_frame_gets_a_row_and_every_hand_its_files(handlab_ok):
    Path("in/take 2").mkdir()
    shutil.copy("in/a.png", "in/take 2/a.png")
    Path("in/broken.png").write_text("not a picture")
    Path("in/notes.txt").write_text("not a frame")
    Image.fromarray(np.zeros((480, 640), np.uint16)).save("in/empty.png")
    handlab_ok(*PREDICT, "--mesh")

    statuses = {row["frame"]: row["status"] for row in read_csv("out/frames.csv")}
    assert statuses == {"a.png": "ok", "broken.png": "unreadable", "empty.png": "no_hand", "take 2/a.png": "ok"}
    joints = read_csv("out/joints.csv")
    assert list(joints[0]) == ["frame", "joint", "u", "v", "x_mm", "y_mm", "z_mm", "confidence", "track", "time_s"]
    assert [row["joint"] for row in joints] == [*HAND21.joints] * 2
    assert float(joints[0]["u"]) == pytest.approx(
        320 + 588.03 * float(joints[0]["x_mm"]) / float(joints[0]["z_mm"]), abs=0.02
    )
    assert Image.open("out/overlays/take 2/a.png.jpg").size == (512, 256)
    assert Path("out/meshes/a.png.obj").read_text().count("\nf ") == 1596


def test_several_hands_get_a_row_each_and_share_a_picture_and_a_mesh_file(handlab_ok, frames):
    near = np.where(frames[0] < 1000, frames[0], 0)
    np.save("take.npy", [np.hstack([near[:, :320], near[:, 319::-1]]), 0 * near])
    handlab_ok("predict", "take.npy", "--camera", "nyu", "--out", "out", "--hands", "all", "--mesh")
    *hands, empty = read_csv("out/frames.csv")
    assert list(empty) == ["frame", "status", "hand", "fit_mm", "overlap", "confidence", "track", "time_s"]
    assert list(empty.values()) == ["take.npy#1", "no_hand", *[""] * 6]
    assert sorted(row["hand"] for row in hands) == ["left", "right"]
    assert min(float(row["confidence"]) for row in hands) > 0.5
    assert [row["track"] for row in read_csv("out/joints.csv")] == ["0"] * 21 + ["1"] * 21

    lines = [line.split() for line in Path("out/meshes/take.npy#0.obj").read_text().splitlines()]
    assert [line[1] for line in lines if line[0] == "o"] == ["track_0", "track_1"]
    assert {int(corner) for line in lines if line[0] == "f" for corner in line[1:]} == set(range(1, 1601))
    red, _, blue = np.asarray(Image.open("out/overlays/take.npy#0.jpg"), int)[:, 640:].transpose(2, 0, 1)
    assert min(half.sum() for half in np.hsplit(red - blue > 50, 2)) > 2000


def test_earlier_results_are_replaced_only_when_asked_and_only_whole(handlab_ok, handlab_fails, monkeypatch):
    handlab_ok(*PREDICT, "--mesh")
    assert "--overwrite" in handlab_fails(*PREDICT)

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(predict, "draw_hand", full_disk)
        assert "No space left" in handlab_fails(*PREDICT, "--overwrite")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["frames.csv", "joints.csv", "meshes", "overlays"]
    assert len(read_csv("out/joints.csv")) == 21

    handlab_ok(*PREDICT, "--overwrite", "--no-overlay")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["frames.csv", "joints.csv"]


def test_a_stack_gives_numbered_rows_and_an_animation(handlab_ok, frames):
    np.save("take.npy", frames[:4] / 1000)
    Path("camera.json").write_text('{"width": 640, "height": 480, "intrinsic_matrix": [588,0,0,0,587,0,320,240,1]}')
    handlab_ok("predict", "take.npy", "--camera", "camera.json", "--out", "out", "--fast", "--smooth")
    rows = read_csv("out/frames.csv")
    assert [(row["frame"], row["status"]) for row in rows] == [(f"take.npy#{n}", "ok") for n in range(4)]
    assert max(float(row["fit_mm"]) for row in rows) < 4
    assert Image.open("out/animation.gif").n_frames == 4


def test_an_empty_room_is_not_taken_for_a_wrong_unit(handlab_ok, samples):
    frame = samples / "data/depth/kinect2_unlabelled/00000367.png"
    assert "1 no_hand" in handlab_ok("predict", frame, "--camera", "kinect2", "--out", "out")


def test_a_recordings_own_table_is_never_replaced(handlab_fails):
    Path("in/frames.csv").write_text("frame,time\n")
    for option in ([], ["--overwrite"]):
        error = handlab_fails("predict", "in", "--camera", "nyu", "--out", "in", *option)
        assert "frames.csv was not written by" in error
        assert "--overwrite" not in error
    assert sorted(path.name for path in Path("in").iterdir()) == ["a.png", "frames.csv"]


def test_results_can_lie_among_the_frames_and_the_users_files(handlab_ok):
    Path("in/meshes").mkdir()
    shutil.copy("in/a.png", "in/meshes/b.png")
    command = ("predict", "in", "--camera", "nyu", "--out", "in", "--overwrite")
    handlab_ok(*command, "--mesh")
    Path("in/meshes/scan.ply").write_text("mine")
    assert "2 ok" in handlab_ok(*command)
    assert sorted(path.name for path in Path("in/meshes").iterdir()) == ["b.png", "scan.ply"]


def test_results_of_format_1_are_replaced_with_their_leftovers_and_nothing_else(handlab_ok, handlab_fails):
    shutil.copytree(DATA / "format-1/folders/joints", "out")
    shutil.copytree(DATA / "format-1/folders/joints", "out/.partial-k1ll3d_x")
    Path("out/overlays/mine.jpg").write_text("mine")
    assert "--overwrite" in handlab_fails(*PREDICT)
    handlab_ok(*PREDICT, "--overwrite")
    assert sorted(path.name for path in Path("out").iterdir()) == [".handlab", "frames.csv", "joints.csv", "overlays"]
    assert sorted(path.name for path in Path("out/overlays").iterdir()) == ["a.png.jpg", "mine.jpg"]


def test_other_pictures_beside_the_depth_are_passed_over_with_one_line(handlab_ok, frames, caplog):
    Image.fromarray(frames[0].astype(np.uint16)).save("in/a_ir.png")
    Image.new("RGB", (640, 480), "grey").save("in/photo.png")
    assert handlab_ok(*PREDICT).startswith("1 ok:")
    assert caplog.messages == ["Passed over 2 file(s) of pictures that are not depth, such as a_ir.png."]


def test_a_file_name_cannot_become_a_formula(handlab_ok):
    Path("in/a.png").rename('in/=SUM(1,"2").png')
    handlab_ok(*PREDICT)
    assert read_csv("out/frames.csv")[0]["frame"] == read_csv("out/joints.csv")[0]["frame"] == './=SUM(1,"2").png'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in"], "need --camera"),
        (["in", "--camera", "nyu", "--hands", "2", "--uvd"], "one hand a frame"),
        (["in", "--camera", "nyu", "--device", "cuda:99"], "there is no cuda:99"),
        (["in", "--camera", "nyu", "--device", "gpu"], "Name cpu, cuda or cuda:N"),
        (["in", "--camera", "kinect2"], "this camera's are 512 x 424"),
        (["nowhere", "--camera", "nyu"], "nowhere does not exist"),
        (["in", "--camera", "nyu", "--weights", "in"], "not a run folder"),
        (["in", "--camera", "nyu", "--depth-scale", "100"], "there is one at 1,"),
        (["in", "--camera", "588,587,960,540"], "near its middle, 320,240"),
    ],
)
def test_mistakes_are_named(handlab_fails, arguments, message):
    assert message in handlab_fails("predict", *arguments, "--out", "out")
    assert not Path("out/joints.csv").exists()


def test_three_real_nyu_frames(handlab_ok, samples):
    handlab_ok("predict", samples / "data/depth/nyu/labelled", "--camera", "nyu", "--out", "out")
    printed = subprocess.check_output([sys.executable, samples / "tools/score_real_depth.py", "out/joints.csv"])
    assert float(printed.split()[-1]) <= 10


@pytest.mark.parametrize("mode", [[], ["--fast"]])
def test_the_side_is_steady_through_a_real_recording(handlab_ok, samples, mode):
    recording = samples / "data/depth/kinect2_unlabelled"
    handlab_ok("predict", recording, "--camera", "kinect2", "--out", "out", "--no-overlay", *mode)
    assert [row["hand"] for row in read_csv("out/frames.csv")] == ["left"] * 90 + [""]
