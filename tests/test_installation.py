import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from datamodules.simulate.recording import simulate_recording
from handlab.sensing.cameras import Camera
from tests.helpers import REPOSITORY, read_csv, read_json

pytestmark = pytest.mark.slow
SHIPPED = ("handlab", "datamodules", "experiments")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for folder in SHIPPED:
        shutil.copytree(REPOSITORY / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY / name, source)
    files = [path.relative_to(source).as_posix() for f in SHIPPED for path in (source / f).rglob("*") if path.is_file()]
    subprocess.run([sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source], check=True)
    assert [name for name in files if not (site / name.replace("experiments/", "handlab/experiments/")).exists()] == []
    return site


@pytest.fixture
def run(site):
    """Python with the wheel on its path, and like the `handlab` script without the current folder."""
    environment = os.environ | {"PYTHONPATH": str(site)}
    return lambda *arguments: subprocess.check_output([sys.executable, "-P", *arguments], env=environment, text=True)


def test_the_wheel_works_outside_the_checkout(site, run):
    assert run("-c", "from handlab.training.configs import *; print(EXPERIMENTS)").startswith(str(site))
    run("-m", "handlab", "reproduce", "dsf", "--scale", "smoke", "--rows", "Synth", "--out", "out")
    run("-m", "handlab", "predict", "out/data/nyu/train/depth_1_0000001.png", "--camera", "nyu", "--out", "joints")
    assert read_csv("joints/frames.csv")[0]["status"] == "ok"
    demo = "from pathlib import Path; from handlab.workflows.demo import *; run_demo(Path('demo'), DemoSize(8, 4, 1))"
    run("-c", demo)
    assert Path("demo/report.html").is_file()


@pytest.mark.parametrize(
    ("page", "name", "most_lines", "joints"), [("own-method", "regression", 40, 14), ("own-dataset", "gloves", 30, 6)]
)
def test_a_worked_page_reaches_a_report_predictions_and_an_export(run, page, name, most_lines, joints):
    text = (REPOSITORY / f"docs/{page}.md").read_text(encoding="utf-8")
    for file, content in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)```", text, re.M | re.S):
        Path(file).write_text(content)
    assert len(Path(f"{name}.py").read_text().splitlines()) <= most_lines
    for seed, part in enumerate(("train", "test") if name == "gloves" else ()):
        labels = simulate_recording(Path("gloves", part), 4, Camera(365.5, 365.5, 256, 212, size=(424, 512)), seed=seed)
        labels[0, 4] = np.nan
        np.save(f"gloves/{part}/joints.npy", labels[:, ::4].double())

    for command in re.findall(r"^handlab .*", text, re.M):
        run("-m", *shlex.split(command))

    assert Path("table/report.html").is_file()
    assert "test/aje_mm" in read_json(next(Path("table").rglob("evaluation.json")))["scores"]
    assert len({row["joint"] for row in read_csv("joints/joints.csv")}) == joints
    onnx.checker.check_model(f"{name}.onnx")
