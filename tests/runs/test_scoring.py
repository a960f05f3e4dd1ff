import json
from pathlib import Path

import numpy as np
import pytest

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
        (lambda joints: joints - [170, 130, 0], "Convert it to u, v, d"),
    ],
)
def test_files_that_do_not_pair_are_refused(handlab_fails, truth, change, message):
    changed = change(truth)
    np.savetxt("ours.txt", changed.reshape(len(changed), -1))
    assert message in handlab_fails("score", "ours.txt", "--truth", "truth.txt", "--dataset", "msra")


def test_a_missing_file_is_named(handlab_fails, truth):
    assert "absent.txt" in handlab_fails("score", Path("absent.txt"), "--truth", "truth.txt", "--dataset", "msra")
