from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from datamodules.simulate.recording import simulate_recording
from handlab.cli.main import main
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.stored import read_stored
from handlab.sensing.recordings import list_frames, read_pixels
from handlab.training.configs import as_arguments
from handlab.workflows import adapt
from tests.helpers import read_csv, read_json

ADAPT = ("adapt", "left hand.npy", "--camera", "kinect2", "--out", "out")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    simulate_recording(folder := tmp_path_factory.mktemp("adapt") / "frames", frames=15)
    return np.stack(list(read_pixels(list_frames(folder))))[..., ::-1]


@pytest.fixture(autouse=True)
def _recording(stack, _own_folder_and_seed):
    np.save("left hand.npy", np.concatenate([stack, np.zeros_like(stack[:5])]))


def train_with(monkeypatch, **settings):
    """A number of steps, so that the result does not depend on the machine's speed."""
    brief = {"data.batch_size": 6, "model.synthesis.poses": 64, "trainer.callbacks": [], **settings}
    monkeypatch.setattr(adapt, "as_arguments", lambda given: as_arguments(given | brief))


def test_weights_that_fit_better_are_kept_and_can_be_used(handlab_ok, monkeypatch):
    network = DSFNetwork.load("packaged")
    network.stages[0].parameter_head.output.bias.data[-2] += 0.5  # about 6 mm towards the back of the hand
    network.stored().write(Path("off.safetensors"))
    train_with(monkeypatch, **{"trainer.max_steps": 20})
    assert "adapted weights were kept" in handlab_ok(*ADAPT, "--weights", "off.safetensors", "--hand", "left")
    record, trained = read_json("out/adapt.json"), read_json("out/training/hands.json")["hands"]
    assert record["after"]["fit_mm"] < 0.85 * record["before"]["fit_mm"]
    assert (record["held_out_frames"], list(trained)) == (3, [f"left hand.npy#{n}" for n in range(12)])
    assert Path("out/report.html").read_text().count("data:image/jpeg") == 6
    handlab_ok("predict", *ADAPT[1:4], "--weights", "out", "--out", "joints", "--fast", "--no-overlay")
    assert [row["hand"] for row in read_csv("joints/frames.csv")] == ["left"] * 15 + [""] * 5


def test_weights_that_fit_worse_are_not(handlab_ok, monkeypatch):
    train_with(monkeypatch, **{"trainer.max_steps": 2, "model.optimisation.lr": 0.002})
    printed = handlab_ok(*ADAPT)
    assert "made the fit worse" in printed
    assert "From step 0/2" in printed
    assert read_json("out/adapt.json")["kept"] == "starting"
    torch.testing.assert_close(read_stored("out").tensors, read_stored("packaged").tensors, atol=0, rtol=0)


def test_it_stops_when_the_time_is_up(handlab_ok):
    assert "0 s left" in handlab_ok(*ADAPT, "--minutes", 0.001)
    assert 1 < read_json("out/adapt.json")["steps"] < 10


def test_mistakes_are_named_before_anything_is_written(handlab_fails, stack):
    np.save("few.npy", stack[:4])
    assert "found in 4 of the 4 frames" in handlab_fails("adapt", "few.npy", *ADAPT[2:])
    assert "need --camera" in handlab_fails("adapt", "few.npy", "--out", "out")
    assert "this camera's are 640 x 480" in handlab_fails("adapt", "few.npy", "--camera", "nyu", "--out", "out")
    assert not Path("out").exists()
    Path("out").mkdir()
    Path("out/mine.txt").touch()
    assert "not empty" in handlab_fails(*ADAPT)


def test_an_interrupted_run_can_be_repeated_and_a_finished_one_cannot(handlab_ok, handlab_fails, monkeypatch):
    train_with(monkeypatch, **{"trainer.max_steps": 1})
    with monkeypatch.context() as patch:
        patch.setattr(adapt, "_report", Mock(side_effect=KeyboardInterrupt))
        assert main(ADAPT) == 130
    handlab_ok(*ADAPT)
    assert read_json("out/adapt.json")["steps"] == 1
    assert "not empty" in handlab_fails(*ADAPT)
