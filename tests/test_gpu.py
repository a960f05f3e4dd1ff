"""What only a GPU can show. `make test-gpu` runs these, with every other test that has a CUDA case."""

import math

import numpy as np
import pytest
import torch

import handlab
from handlab.recipes.schema import shipped_recipes
from tests.helpers import ENOUGH_ROWS, read_csv, read_json

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("precision", ["bf16-mixed", "16-mixed"])
@pytest.mark.parametrize("recipe", shipped_recipes())
def test_every_phase_trains_on_cuda(handlab_ok, recipe, precision):
    settings = ["--set", "trainer.devices=1", f"trainer.precision={precision}"]
    handlab_ok("reproduce", recipe, "--scale=smoke", "--out=out", *ENOUGH_ROWS.get(recipe, []), *settings)
    values = [value for row in read_json("out/results.json")["rows"] for value in row["values"]]
    assert values
    assert all(map(math.isfinite, values))


def test_predict_adapt_and_export_on_cuda(handlab_ok):
    handlab_ok("data", "simulate", "depth-folder", "frames", "--frames=15")
    reading = ("frames", "--camera=kinect2")
    for device in ("cpu", "cuda"):
        handlab_ok("predict", *reading, f"--device={device}", f"--out={device}", "--no-overlay")
    cpu, cuda = (np.float32([row["z_mm"] for row in read_csv(f"{device}/joints.csv")]) for device in ("cpu", "cuda"))
    assert np.abs(cpu - cuda).mean() < 1
    handlab_ok("adapt", *reading, "--device=cuda", "--minutes=0.05", "--out=adapted")
    handlab_ok("export", "--weights=adapted/training", "--out=hand.onnx")


def test_a_network_that_was_compiled_on_cuda_opens_on_a_cpu(handlab_ok):
    configs = [f"--config=experiments/dsf/{name}.yaml" for name in ("pretrain", "smoke/pretrain")]
    handlab_ok("fit", *configs, "--compile=true", "--trainer.devices=1")
    assert handlab.load("runs/dsf-pretrain").network.trainings == 1
