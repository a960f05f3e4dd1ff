import hashlib
import shutil
from pathlib import Path

import pytest

from handlab.methods.tripose.network import TriPose2D, TriPoseArchitecture
from tests.helpers import DATA, read_csv, read_json

PRETRAIN = ["--config=experiments/dsf/pretrain.yaml", "--config=experiments/dsf/smoke/pretrain.yaml"]


def test_a_runs_own_config_scores_the_weights_that_it_ended_with(handlab_ok, nyu_root, tiny_weights):
    configs = ["--config=experiments/dsf/finetune.yaml", "--config=experiments/dsf/smoke/finetune.yaml"]
    changes = [f"--data.root={nyu_root}", f"--model.weights={tiny_weights}", "--trainer.precision=32-true"]
    handlab_ok("fit", *configs, *changes, "--trainer.default_root_dir=run")
    handlab_ok("test", "--config=run/version_0/config.yaml")
    handlab_ok("test", "--config=run/version_1/config.yaml")
    handlab_ok("test", "--config=run/version_0/config.yaml", "--model.weights=run/version_0")
    handlab_ok("test", "--config=run/version_0/config.yaml", f"--model.weights={tiny_weights}")
    by_config, repeated, trained, start = (read_json(f"run/version_{n}/evaluation.json") for n in (1, 2, 3, 4))
    assert by_config["scores"] == repeated["scores"] == trained["scores"] != start["scores"]
    expected = {
        "weights": "run/version_0/weights.safetensors",
        "weights_sha256": hashlib.sha256(Path("run/version_0/weights.safetensors").read_bytes()).hexdigest(),
        "devices": 1,
        "batch_size": 4,
        "precision": "32-true",
        "cube_mm": 250,
    }
    assert expected.items() <= by_config["protocol"].items()


def test_the_config_of_a_format_1_run_does_too(handlab_ok):
    shutil.copytree(DATA / "format-1/folders/run", "run")
    (stage,) = Path("run/stages").glob("train-*")
    handlab_ok("validate", f"--config={stage}/version_0/config.yaml")
    scores = read_csv(stage / "version_1/metrics.csv")[-1]
    assert float(scores["val/pwe_aje_mm"]) == pytest.approx(
        read_json(stage / "stage.json")["scores"]["val/pwe_aje_mm"], abs=0.01
    )


@pytest.mark.parametrize("verb", ["test", "validate"])
@pytest.mark.parametrize(
    ("config", "message"), [("awr", "untrained network"), ("finetune", "the weights that it starts from")]
)
def test_weights_that_were_never_trained_by_a_config_are_not_scored_for_it(handlab_fails, verb, config, message):
    assert message in handlab_fails(verb, f"--config=experiments/dsf/{config}.yaml")


def test_a_run_that_left_no_weights_is_not_scored(handlab_ok, handlab_fails):
    handlab_ok("fit", *PRETRAIN, "--trainer.default_root_dir=run", "--trainer.enable_checkpointing=false")
    Path("run/version_0/weights.safetensors").unlink()
    assert "untrained network" in handlab_fails("test", "--config=run/version_0/config.yaml")


def test_a_2d_network_is_not_scored_under_a_new_3d_head(handlab_fails, humaneva_root):
    sizes = TriPoseArchitecture(64, backbone="resnet10t", sk1=False, sk2=False, width=8)
    TriPose2D(sizes).stored().write(Path("2d.safetensors"))
    options = [
        "--config=experiments/tripose/test.yaml",
        f"--data.root={humaneva_root}",
        "--model.weights=2d.safetensors",
    ]
    assert "holds a tripose-2d, and this scores a tripose-3d" in handlab_fails("test", *options)
