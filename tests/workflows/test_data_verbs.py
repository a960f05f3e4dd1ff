import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from datamodules import NYUDataModule
from handlab.cli.main import main
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.depth_gan.network import GANArchitecture
from handlab.methods.depth_gan.pretrain import GeneratorPretrain
from handlab.methods.optimisation import Optimisation
from handlab.sensing.cameras import as_camera
from handlab.sensing.depth import read_depth
from tests.helpers import quiet_trainer, read_csv, read_json, whole_split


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
    assert "4 frames ready" in handlab_ok("data", "prepare", "depth-folder", "frames", "--camera", "kinect2")


def test_the_working_directory_can_be_simulated_into(handlab_ok):
    Path(".gitkeep").touch()
    handlab_ok("data", "simulate", "nyu", ".", "--frames", 1, "--test-frames", 1)
    assert sorted(path.name for path in Path().iterdir()) == [".gitkeep", "simulated.json", "test", "train"]


@pytest.mark.parametrize(("dataset", "line"), [("icvl", "train frames 12 missing"), ("msra", "P8 frames 17 of 17")])
def test_the_other_benchmarks_are_checked_and_prepared(handlab_ok, request, dataset, line):
    root = request.getfixturevalue(f"{dataset}_root")
    assert line in " ".join(handlab_ok("data", "check", dataset, root).split())
    assert Image.open(f"runs/check-{dataset}.png").size[0] == 1024
    assert "frames ready" in handlab_ok("data", "prepare", dataset, root)


def test_a_bank_is_fitted_and_named_in_the_protocol(handlab_ok, handlab_fails, icvl_root, nyu_root):
    fit = ("data", "fit-poses", "icvl", icvl_root, "--out", "bank.safetensors")
    assert "Fitted 8 poses" in handlab_ok(*fit, "--count", 8)
    assert "exists" in handlab_fails(*fit)
    reproduce = ("reproduce", "dsf", "--scale", "smoke", "--rows", "Synth-SelfSup", "--data", f"nyu={nyu_root}")
    handlab_ok(*reproduce, "--poses", "bank.safetensors", "--out", "out")
    (row, *_) = (row for row in read_json("out/results.json")["rows"] if row["value"] and row["row"] == "Synth-SelfSup")
    assert row["protocol"]["poses"] == ["8 fitted to simulated icvl's training labels"]


def test_generated_images_lie_where_their_labels_say(handlab_ok, handlab_fails, nyu_root):
    data, still = NYUDataModule(str(nyu_root), batch_size=12, cube_mm=300), CropAugmentation(0, 0, 0)
    sizes, quick = GANArchitecture(32, generator_width=16, widths=(32,), blocks=1, hidden=8), Optimisation(0.01)
    quiet_trainer(max_epochs=100).fit(
        GeneratorPretrain(0, network=sizes, augmentation=still, generator_optimisation=quick), data
    )
    joints = whole_split(data, "train").joints_xyz_mm.flatten(1).numpy()
    np.savetxt("poses.csv", joints, delimiter=",")
    generate = ("data", "generate", "poses.csv", "--weights", "weights.safetensors", "--out")
    assert "12 generated images" in handlab_ok(*generate, "out")

    camera, rows = as_camera("out/camera.json"), read_csv("out/joints.csv")
    depths = {name: read_depth(Path("out", name), camera=camera) for name in {row["frame"] for row in rows}}
    behind = [float(r["z_mm"]) - depths[r["frame"]][round(float(r["v"])), round(float(r["u"]))] for r in rows]
    assert np.mean(np.abs(behind) < 60) > 0.6
    assert np.mean([depth > 0 for depth in depths.values()]) < 0.3
    assert "not empty" in handlab_fails(*generate, "out")
    np.savetxt("poses.csv", joints / 1000)
    assert "in millimetres" in handlab_fails(*generate, "other")
    np.savetxt("poses.csv", joints[:, 3:])
    assert "14 joints need 42" in handlab_fails(*generate, "other")


def test_list_says_which_data_is_here(handlab_ok, nyu_root, monkeypatch):
    assert "not found in data/nyu" in handlab_ok("list")
    monkeypatch.setenv("HANDLAB_DATA", str(nyu_root.parent))
    printed = handlab_ok("list")
    assert f"simulated in {nyu_root}" in printed
    assert "DSFFinetune" in printed
    assert "experiments/depth-gan/generator.yaml GeneratorPretrain" in " ".join(printed.split())


def test_check_replaces_its_own_picture_and_no_other(handlab_ok, handlab_fails, nyu_root):
    frame = Path(shutil.copy(nyu_root / "train/depth_1_0000001.png", "frame.png"))
    Path("runs").mkdir()
    before = Path(shutil.copy(frame, "runs/check-nyu.png")).read_bytes()
    assert "will not replace it" in handlab_fails("data", "check", "nyu", nyu_root, "--out", frame)
    for _ in range(2):
        assert "check-nyu-2.png" in handlab_ok("data", "check", "nyu", nyu_root)
    assert frame.read_bytes() == Path("runs/check-nyu.png").read_bytes() == before
