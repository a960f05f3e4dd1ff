from pathlib import Path

import pytest

from handlab.workflows.demo import DemoSize, run_demo
from tests.helpers import read_json


def test_a_short_demo_writes_its_page():
    aje_mm = run_demo(Path("demo"), DemoSize(training_frames=8, held_out_frames=6, steps=2))
    page = Path("demo/report.html").read_text()
    assert aje_mm["before"] != aje_mm["after"]
    assert all(f"<td>{error:.2f}</td>" in page for error in aje_mm.values())
    assert "simulated data" in page
    assert {path.suffix for path in Path("demo/recording").iterdir()} == {".png", ".json"}


def test_the_demo_does_not_write_over_anything(handlab_fails, tmp_path):
    (tmp_path / "notes.txt").touch()
    assert "not empty" in handlab_fails("demo", "--out", tmp_path)


@pytest.mark.slow
def test_the_whole_demo_lowers_the_error(handlab_ok):
    handlab_ok("demo")
    aje_mm = read_json("runs/demo-1/demo.json")["aje_mm"]
    assert aje_mm["after"] < aje_mm["before"]
