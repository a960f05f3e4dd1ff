import json
from pathlib import Path

import numpy as np
import pytest
import torch

from handlab.geometry import back_project
from handlab.sensing.cameras import PRESETS
from handlab.skeletons import MSRA21
from tests.helpers import read_json


def test_every_published_figure(handlab_ok, samples):
    folder = samples / "data/depth/eval"
    oracles = read_json(folder / "oracles.json")
    assert len(oracles) == 6
    for name, oracle in oracles.items():
        dataset = name.partition("/")[0]
        truth = folder / dataset / f"{dataset}_test_groundtruth_label.txt"
        command = ["score", folder / name, "--truth", truth, "--dataset", dataset, "--json"]
        scores = json.loads(handlab_ok(*command))
        assert (scores["frames"], len(scores["joints"])) == (oracle["frames"], oracle["joints"])
        assert scores["aje_mm"] == pytest.approx(oracle["mean_error_mm"], abs=1e-4)
        assert scores["per_joint_mm"] == pytest.approx(oracle["per_joint_mean_mm"], abs=1e-4)
        for kind, rates in scores["success_rate"].items():
            expected = oracle[f"success_pct_{kind}"]
            assert {threshold: rates[threshold] for threshold in expected} == pytest.approx(expected, abs=1e-4)
        other = {
            "nyu": (["--joints", "dsf"], "mean_error_mm_first_11_joints"),
            "icvl": (["--camera", "241.42,241.42,160,120"], "mean_error_mm_with_f_241.42"),
        }
        options, key = other[dataset]
        assert json.loads(handlab_ok(*command, *options))["aje_mm"] == pytest.approx(oracle[key], abs=1e-4)


@pytest.fixture
def truth():
    joints = np.tile([160.0, 120, 300], (4, 21, 1))
    np.savetxt("truth.txt", joints.reshape(4, -1))
    return joints


def test_dsf_leaves_out_msras_wrist(handlab_ok, truth):
    truth[:, 0, 2] += 21
    np.savetxt("ours.txt", truth.reshape(4, -1))
    command = ["score", "ours.txt", "--truth", "truth.txt", "--dataset", "msra"]
    assert "1.00 mm" in handlab_ok(*command)
    assert "0.00 mm" in handlab_ok(*command, "--joints", "dsf")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda joints: joints[:3], "has 3 frames and truth.txt has 4"),
        (lambda joints: joints[:, :14], "42 numbers a row, but msra needs 63"),
        (lambda joints: joints / 1000, "Convert it to u, v, d"),
        (lambda joints: joints / [1, 1, 10], "no hand's distance"),
        (lambda joints: joints / [320, 240, 1], "shares of the frame"),
        (lambda joints: joints + np.array([0, 0, 400]), "typically 400 mm from"),
        (lambda joints: joints - [170, 130, 0], "Convert it to u, v, d"),
    ],
)
def test_files_that_do_not_pair_are_refused(handlab_fails, truth, change, message):
    changed = change(truth)
    np.savetxt("ours.txt", changed.reshape(len(changed), -1))
    assert message in handlab_fails("score", "ours.txt", "--truth", "truth.txt", "--dataset", "msra")


def test_a_missing_file_is_named(handlab_fails, truth):
    assert "absent.txt" in handlab_fails("score", Path("absent.txt"), "--truth", "truth.txt", "--dataset", "msra")


@pytest.mark.parametrize("dataset", ["nyu", "icvl"])
@pytest.mark.parametrize("y_sign", [1, -1])
@pytest.mark.parametrize("shift_mm", [0, 300])
def test_real_files_of_xyz_are_refused_even_where_no_value_is_negative(
    handlab_fails, samples, dataset, y_sign, shift_mm
):
    uvd = torch.from_numpy(np.loadtxt(samples / f"data/depth/eval/{dataset}/{dataset}_test_groundtruth_label.txt"))
    xyz = back_project(uvd.unflatten(1, (-1, 3)), torch.tensor(PRESETS[dataset].intrinsics)).numpy()
    np.savetxt("xyz.txt", (xyz * [1, y_sign, 1] + [shift_mm, shift_mm, 0]).reshape(len(xyz), -1))
    assert "x, y and z" in handlab_fails("score", "xyz.txt", "--truth", "xyz.txt", "--dataset", dataset)


JOINTS, AXES = range(21), range(3)
HEADINGS = {
    "by joint": ([(j, a) for j in JOINTS for a in AXES], lambda j, a: f"{'uvd'[a]}{j}"),
    "by axis": ([(j, a) for a in AXES for j in JOINTS], lambda j, a: f"{'UVZ'[a]} {j + 1}"),
    "sorted as text": ([(j, a) for j in sorted(JOINTS, key=str) for a in (2, 0, 1)], lambda j, a: f"j{j}_{'uvd'[a]}"),
    "by name": ([(j, a) for j in JOINTS[::-1] for a in AXES], lambda j, a: f"{MSRA21.joints[j]}_{'uvd'[a]}"),
    "pandas": ([(j, a) for j in JOINTS for a in AXES], lambda j, a: str(3 * j + a)),
}


@pytest.mark.parametrize("kind", HEADINGS)
def test_a_heading_is_obeyed(handlab_ok, truth, kind):
    joints, (columns, name) = truth + np.random.default_rng(0).uniform(-30, 30, truth.shape), HEADINGS[kind]
    np.savetxt("truth.txt", joints.reshape(4, -1))
    heading = "My results\n" + ",".join(name(*column) for column in columns)
    np.savetxt("ours.csv", joints[:, *zip(*columns, strict=True)], delimiter=",", header=heading, comments="")
    assert (
        json.loads(handlab_ok("score", "ours.csv", "--truth", "truth.txt", "--dataset", "msra", "--json"))["aje_mm"]
        == 0
    )


def test_a_heading_of_xyz_is_not_read_as_pixels(handlab_fails, truth):
    np.savetxt("ours.csv", truth.reshape(4, -1), header=" ".join(f"{axis}{j}" for j in JOINTS for axis in "xyz"))
    assert "heading says x, y and z" in handlab_fails("score", "ours.csv", "--truth", "truth.txt", "--dataset", "msra")
