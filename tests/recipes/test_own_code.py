import re
import sys
from pathlib import Path

import pytest
import yaml

from handlab.methods.network import NETWORKS
from handlab.training.callbacks import TimedSchedule
from handlab.training.trainer import run_trainer
from tests.helpers import REPOSITORY, read_json

METHOD = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/own-method.md").read_text(encoding="utf-8"), re.S)[1]
SMALL = {"backbone": "test_resnet", "crop_size": 32}
OWN_DATA = """
from datamodules import ICVLDataModule
class Mine(ICVLDataModule):
    pass
"""


@pytest.fixture(autouse=True)
def _users_folder(nyu_root, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("lab").mkdir()
    Path("lab/regression.py").write_text(METHOD)
    config = {
        "model": {"class_path": "regression.RegressorTraining", "init_args": {"network": SMALL}},
        "data": {
            "class_path": "datamodules.NYUDataModule",
            "init_args": {"root": str(nyu_root), "validation_frames": 2},
        },
        "trainer": {"max_steps": 1},
    }
    Path("lab/fit.yaml").write_text(yaml.safe_dump(config))
    yield
    NETWORKS.pop("Regressor", None)
    for module in ("regression", "mine"):
        sys.modules.pop(module, None)


def test_a_sweep_runs_a_method_beside_its_config_and_notices_an_edit(handlab_ok, handlab_fails):
    sweep = {
        "command": ["handlab", "fit", "--config", "lab/fit.yaml", "${args}"],
        "method": "grid",
        "metric": {"name": "val/aje_mm"},
        "parameters": {"model.network.crop_size": {"values": [32, 48]}},
    }
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep))
    handlab_ok(*(command := ("sweep", "sweep.yaml", "--local", "--out", "out")))
    assert len({trial["score"] for trial in read_json("out/sweep.json")["trials"]}) == 2
    Path("lab/regression.py").write_text(METHOD.replace("resnet10t", "resnet18"))
    assert "regression" in handlab_fails(*command)


def test_a_row_runs_on_a_dataset_of_ones_own(handlab_ok, icvl_root):
    Path("lab/mine.py").write_text(OWN_DATA)
    row = {"name": "A", "stages": ["fit", "test"], "data": "Mine", "set": {"data.class_path": "mine.Mine"}}
    recipe = {
        "title": "T",
        "citation": "C",
        "scales": {"paper": {}},
        "stages": {verb: {"config": "fit.yaml", "verb": verb, "data": "nyu"} for verb in ("fit", "test")},
        "tables": [{"name": "1", "caption": "C", "columns": {"Error": "test/aje_mm"}, "rows": [row]}],
    }
    Path("lab/recipe.yaml").write_text(yaml.safe_dump(recipe))
    handlab_ok("reproduce", "lab", "--data", f"mine={icvl_root}", "--out", "out")
    assert read_json(next(Path("out").rglob("evaluation.json")))["protocol"]["joints"] == "icvl16"


def test_the_callback_in_a_format_1_config_of_adapt_is_found():
    callback = {"class_path": "handlab.runs.timed.TimedSchedule", "init_args": {"minutes": 1}}
    Path("old.yaml").write_text(yaml.safe_dump({"trainer": {"callbacks": [callback]}}))
    trainer = run_trainer(["fit", "--config=lab/fit.yaml", "--config=old.yaml"]).trainer
    assert any(isinstance(callback, TimedSchedule) for callback in trainer.callbacks)
