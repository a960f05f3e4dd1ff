import shutil
from pathlib import Path

import numpy as np
from PIL import Image

from handlab.cli.main import main


def test_check_counts_and_draws(handlab_ok, nyu_root):
    printed = " ".join(handlab_ok("data", "check", "nyu", nyu_root, "--out", "check.png").split())
    assert "train frames, view 1 12 of 12" in printed
    assert "test frames, view 3 5 of 5" in printed
    picture = np.asarray(Image.open("check.png")).astype(int)
    assert picture.shape == (512, 1024, 3)
    assert (np.ptp(picture, axis=-1) > 100).sum() > 1000  # the coloured labels


def test_check_names_what_is_missing(nyu_root, capsys):
    root = Path(shutil.copytree(nyu_root, "nyu"))
    (root / "simulated.json").unlink()
    (root / "test/depth_2_0000002.png").unlink()
    (root / "train/joint_data.mat").unlink()
    assert main(["data", "check", "nyu", "nyu"]) == 1
    printed = " ".join(capsys.readouterr().out.split())
    assert "0 of 72757 missing joint_data.mat" in printed
    assert "4 of 8252 missing depth_2_0000002.png" in printed


def test_a_folder_of_frames_is_simulated_checked_and_prepared(handlab_ok, handlab_fails):
    handlab_ok("data", "simulate", "depth-folder", "frames", "--frames", 5)
    assert "not empty" in handlab_fails("data", "simulate", "depth-folder", "frames")
    assert "needs --camera" in handlab_fails("data", "check", "depth-folder", "frames")
    assert "drawn in" in handlab_ok("data", "check", "depth-folder", "frames", "--camera", "kinect2")
    assert "4 frames cached" in handlab_ok("data", "prepare", "depth-folder", "frames", "--camera", "kinect2")


def test_list_says_which_data_is_here(handlab_ok, nyu_root, monkeypatch):
    assert "not found in data/nyu" in handlab_ok("list")
    monkeypatch.setenv("HANDLAB_DATA", str(nyu_root.parent))
    printed = handlab_ok("list")
    assert f"simulated in {nyu_root}" in printed
    assert "DSFFinetune" in printed
