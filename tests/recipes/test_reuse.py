"""A finished stage is reused only if its settings, its files and its code are the same."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from handlab.recipes.code import SourceCode
from handlab.recipes.store import StageStore
from tests.helpers import DATA, finished_stages, read_json

FORMAT_1 = DATA / "format-1/folders"
REPRODUCE = ("reproduce", "mine", "--scale", "smoke", "--out", "run")
METHOD = """
from handlab.methods.dsf.pretrain import DSFPretrain
from my_loss import SCALE

class Mine(DSFPretrain):
    def total_loss(self, terms):
        return SCALE * super().total_loss(terms)
"""


def key(settings):
    return StageStore(Path("out")).stage("a", "fit", settings).key


@pytest.mark.parametrize(
    "name", ["model.backbone_weights", "model.style_transfer.weights", "data.camera", "model.a_file_of_my_own"]
)
def test_a_file_that_any_setting_names_counts_by_its_content(name):
    Path("file").write_text("1")
    before, times = key({name: "file"}), Path("file").stat()
    assert key({name: shutil.copy("file", "copy")}) == before
    Path("file").write_text("2")
    os.utime("file", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert key({name: "file"}) != before


@pytest.mark.parametrize(
    "settings", [{"data.root": "data/keypoints"}, {"data.class_path": "datamodules.KeypointsDataModule"}]
)
def test_a_dataset_counts_wherever_its_root_comes_from(settings):
    for name in ("train/a.txt", "val/b.txt"):
        Path("data/keypoints", name).parent.mkdir(parents=True)
        Path("data/keypoints", name).write_text("1")
    keys = [key(settings)]
    Path("data/keypoints/train/a.txt").rename("data/keypoints/val/a.txt")
    keys.append(key(settings))
    Path("data/keypoints/val/b.txt").write_text("22")
    assert len({*keys, key(settings)}) == 3


def test_what_does_not_change_the_result_does_not_count(monkeypatch):
    Path("test/cache").mkdir(parents=True)
    monkeypatch.setenv("HANDLAB_CACHE", "test/cache")
    before = key({"data.train_on": "test"}), key({"data.root": "test"})
    Path("test/cache/patches.h5").touch()
    assert key({"data.root": "test"}) == before[1]
    Path("test/a.txt").touch()
    assert key({"data.train_on": "test", "trainer.devices": 8, "data.workers": 2}) == before[0]


def test_results_inside_the_dataset_are_reused(handlab_ok, nyu_root):
    shutil.copytree(nyu_root, "nyu")
    command = ("reproduce", "dsf", "--scale", "smoke", "--rows", "Synth", "--data", "nyu=nyu", "--out", "nyu/out")
    handlab_ok(*command)
    before = finished_stages("nyu/out")
    handlab_ok(*command)
    assert finished_stages("nyu/out") == before


@pytest.fixture
def own_method(monkeypatch):
    shutil.copytree(FORMAT_1 / "mine", "mine")
    config = yaml.safe_load(Path("mine/train.yaml").read_text())
    config["model"]["class_path"] = "my_method.Mine"
    config["model"]["init_args"]["network"] |= {"stem_width": 8, "widths": [8, 8]}  # see dsf/smoke/awr.yaml
    Path("mine/train.yaml").write_text(yaml.safe_dump(config))
    Path("my_method.py").write_text(METHOD)
    Path("my_loss.py").write_text("SCALE = 1")
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for name in ("my_method", "my_loss"):
        sys.modules.pop(name, None)


@pytest.mark.usefixtures("own_method")
def test_an_edited_loss_stops_the_command_until_the_user_chooses(handlab_ok, handlab_fails):
    handlab_ok(*REPRODUCE)
    first = finished_stages("run")
    Path("my_loss.py").write_text('"""Words and layout are no change."""\nSCALE = (1)  # one')
    assert "code has changed" not in handlab_ok(*REPRODUCE)

    Path("my_loss.py").write_text("SCALE = 2")
    assert all(word in handlab_fails(*REPRODUCE) for word in ("my_loss", "--reuse", "--redo"))
    assert "old code" in handlab_ok(*REPRODUCE, "--dry-run")
    for choice in (["--reuse"], []):
        assert "The code has changed since these runs." in handlab_ok(*REPRODUCE, *choice)
    assert finished_stages("run") == first

    Path("my_loss.py").write_text("SCALE = 3")
    assert "--redo" in handlab_fails(*REPRODUCE)
    for choice in (["--redo"], ["--redo"], []):
        assert "code has changed" not in handlab_ok(*REPRODUCE, *choice)
    assert len(finished_stages("run")) == 4
    assert first.items() <= finished_stages("run").items()


def test_the_code_behind_a_method_is_its_own_and_not_another_methods():
    modules = SourceCode().behind(["handlab.methods.dsf.finetune"])
    assert {"handlab.methods.dsf.losses", "handlab.geometry.render"} <= modules.keys()
    assert not [name for name in modules if name.startswith(("handlab.methods.dpn", "handlab.cli", "torch"))]


def test_a_run_folder_of_format_1_is_offered_for_reuse_and_gives_its_figures(handlab_ok, handlab_fails):
    for name in ("mine", "run"):
        shutil.copytree(FORMAT_1 / name, name)
    before, (stored,) = finished_stages("run"), read_json("run/results.json")["rows"]
    assert "behind 2 stage(s)" in handlab_fails(*REPRODUCE)
    for choice in (["--reuse"], []):
        handlab_ok(*REPRODUCE, *choice)
    assert finished_stages("run") == before
    assert read_json("run/results.json")["rows"][0]["value"] == stored["value"]
