import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from datamodules import LabelledDepthDataModule
from datamodules.formats.joint_tables import read_joint_table
from datamodules.simulate.recording import simulate_recording
from handlab.errors import InputError
from handlab.recipes.inputs import InputStamps
from handlab.sensing.calibration import write_calibration
from handlab.sensing.cameras import PRESETS
from handlab.skeletons import HAND21
from tests.helpers import read_json, whole_split

CAMERA, HEADING = PRESETS["kinect2"], "frame,joint,x_mm,y_mm,z_mm\n"
TIPS = HAND21.joints[::4]
CLEAN = HEADING + "a/1.png,wrist,1.5,2,500\na/1.png,nail,3,4,510\n2.png,wrist,5,-6,520\n"
SMALL_AWR = "--model.network={crop_size: 32, stem_width: 8, widths: [8, 8, 8, 8], blocks: [1, 1, 1, 1]}"


def write_table(path, joints_xyz_mm, names=TIPS):
    rows = (
        [f"{frame:06d}.png", name, *position]
        for frame, joints in enumerate(joints_xyz_mm.tolist())
        for name, position in zip(names, joints, strict=True)
    )
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([HEADING.strip().split(","), *rows])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    joints = simulate_recording(root := tmp_path_factory.mktemp("labelled") / "frames", 10)[:, ::4].numpy().copy()
    joints[[1, 9], [2, 3]] = np.nan
    write_table(root / "joints.csv", joints)
    write_calibration(root / "camera.json", list(CAMERA.intrinsics), CAMERA.size)
    return root, joints


@pytest.fixture
def joints(recorded):
    shutil.copytree(recorded[0], "own")
    return recorded[1].copy()


def table_of(text):
    Path("joints.csv").write_bytes(text.encode())
    return read_joint_table(Path("joints.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("wrist", "\uff57rist", 1),
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t").replace("a/", "a\\"),
        "Monday's labels,,,,\n\n"
        + CLEAN.replace("frame,joint", '"Frame", "JOINT"').replace("wrist", "Wrist")
        + ",,,,\n",
        CLEAN + HEADING + "2.png,nail,,,\n3.png,wrist,NaN,NaN,NaN\n",
        'z_mm,n,joint,y_mm,x_mm,frame\n520,,wrist,-6,5,./2.png\n510,"a, b",nail,4,3,a/1.png\n500,,wrist,2,1.5,a/1.png',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    table = table_of(text)
    assert (table.frames, table.skeleton.joints) == (["2.png", "a/1.png"], ("wrist", "nail"))
    np.testing.assert_array_equal(table.joints_xyz_mm, [[[5, -6, 520], [np.nan] * 3], [[1.5, 2, 500], [3, 4, 510]]])


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.permutations(range(21)))
def test_the_order_of_the_rows_does_not_matter(order):
    table = table_of(HEADING + "".join(f"a,{HAND21.joints[joint]},{joint},0,500\n" for joint in order))
    assert table.skeleton is HAND21
    assert table.joints_xyz_mm[0, :, 0].tolist() == list(range(21))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,joint,u,v\na,wrist,1,2\n", "no heading with the columns"),
        (HEADING, "no row with"),
        (CLEAN + "2.png,wrist,5,6,520\n", "line 5 gives wrist of 2.png a second time"),
        (CLEAN + "3.png,=1+1,5,6,520\n", "starts with a letter or a digit"),
        (CLEAN + "3.png,wrist,5,,520\n", "line 5: .* or all be empty"),
        (CLEAN + "3.png,wrist,0.01,0.02,0.5\n", "Give millimetres"),
        (CLEAN + "3.png,wrist,1,5,2,5,500,5\n", "decimal commas"),
        (HEADING + "".join(f"a,{joint},0,0,500\n" for joint in range(101)), "over 100 joints"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(text)


def test_batches_carry_the_labels_and_the_end_is_held_out(joints):
    data = LabelledDepthDataModule("own")
    training, test = (whole_split(data, split) for split in ("train", "test"))
    assert test.skeleton.joints == TIPS
    np.testing.assert_allclose(training.joints_xyz_mm[training.sample.argsort()], joints[:8], atol=1e-3)
    np.testing.assert_allclose(test.joints_xyz_mm, joints[8:], atol=1e-3)
    assert not data.has_validation()


def test_left_hands_are_mirrored_and_never_taken_for_right_ones(joints, handlab_fails):
    right = whole_split(LabelledDepthDataModule("own"), "test")
    for path in Path("own").glob("*.png"):
        ImageOps.mirror(Image.open(path)).save(path)
    write_calibration(Path("own/camera.json"), list(CAMERA.mirrored(CAMERA.size[1]).intrinsics), CAMERA.size)
    write_table("own/joints.csv", joints * [-1, 1, 1])
    assert "look like left hands" in handlab_fails("data", "check", "labelled-depth", "own")
    Path("own/frames.csv").write_text("frame,hand\n" + "".join(f"{n:06d}.png,left\n" for n in range(10)))
    left = whole_split(LabelledDepthDataModule("own"), "test")
    torch.testing.assert_close(left[:7], right[:7], equal_nan=True)


def test_labels_of_other_frames_or_places_are_refused(joints):
    write_table("own/joints.csv", joints + np.array([0, 0, 400]))
    with pytest.raises(InputError, match="within 150 mm of its labels"):
        LabelledDepthDataModule("own").parts("train")
    Path("own/000003.png").unlink()
    with pytest.raises(InputError, match=r"lacks, such as 000003\.png"):
        LabelledDepthDataModule("own").parts("train")


def test_training_and_testing_pass_over_the_gaps(joints, handlab_ok):
    words = ["--model=handlab.methods.awr.training.AWRTraining", "--data=datamodules.LabelledDepthDataModule"]
    handlab_ok("fit", *words, "--data.root=own", SMALL_AWR, "--trainer.max_epochs=2", "--trainer.default_root_dir=run")
    handlab_ok("test", *words, "--data.root=own", "--model.weights=run", "--trainer.default_root_dir=tested")
    evaluation = read_json("tested/version_0/evaluation.json")
    bars = next(chart for chart in evaluation["charts"] if chart["kind"] == "bars")
    assert bars["frames"] == [2, 2, 2, 1, 2, 2]
    assert evaluation["scores"]["test/aje_mm"] == pytest.approx(np.average(bars["y"], weights=bars["frames"]))


def test_labels_that_predict_wrote_count_as_a_stages_input(joints, handlab_ok):
    Path("own/joints.csv").unlink()
    command = ["predict", "own", "--camera", "kinect2", "--fast", "--no-overlay", "--out", "own", "--overwrite"]
    stamps = []
    for options in ([], ["--smooth"]):
        handlab_ok(*command, *options)
        stamps.append(InputStamps().stamped({"data.class_path": "LabelledDepthDataModule", "data.root": "own"}))
    assert stamps[0] != stamps[1]


def test_score_pairs_two_tables_by_frame_and_joint(joints, handlab_ok, handlab_fails):
    write_table("found.csv", np.nan_to_num(joints[:9, :0:-1], nan=500) + np.array([3, 4, 0]), TIPS[:0:-1])
    scores = json.loads(handlab_ok("score", "found.csv", "--truth", "own/joints.csv", "--json"))
    assert scores["aje_mm"] == pytest.approx(5, abs=1e-3)
    assert (scores["labels_scored"], scores["labels"]) == (44, 58)
    assert "Not predicted: 1 frame(s), wrist." in handlab_ok("score", "found.csv", "--truth", "own/joints.csv")
    write_table("found.csv", joints[:, :1], ["elbow"])
    assert "no frame and joint in common" in handlab_fails("score", "found.csv", "--truth", "own/joints.csv")
