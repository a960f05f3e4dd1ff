from pathlib import Path

import wandb

from handlab.recipes.schema import load_recipe

SYNTH = ("reproduce", "dsf", "--scale", "smoke", "--rows", "Synth", "--out", "out")


def test_wandb_gets_scalars_overlays_and_tables_offline(handlab_ok, nyu_root, monkeypatch, tmp_path):
    monkeypatch.setenv("WANDB_MODE", "offline")
    for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    try:
        handlab_ok(*SYNTH, "--data", f"nyu={nyu_root}", "--wandb", "trial")
    finally:
        wandb.teardown()
    (training,) = Path("out").glob("stages/pretrain-*/wandb/offline-run-*")
    (testing,) = Path("out").glob("stages/test-*/wandb/offline-run-*")
    (report,) = Path("out").glob("wandb/offline-run-*")
    assert b"train/loss" in next(training.glob("*.wandb")).read_bytes()
    assert len(list(testing.rglob("media/images/**/*.jpg"))) == 6
    assert any("protocol" in path.name for path in testing.rglob("*.table.json"))
    assert all("simulated" in path.read_text() for path in report.rglob("Table I_*.table.json"))
    assert len(list(report.rglob("*.table.json"))) == len(load_recipe("dsf").tables)


def test_nothing_goes_to_wandb_unasked(handlab_ok, nyu_root, monkeypatch):
    monkeypatch.delattr(wandb, "init")
    handlab_ok(*SYNTH, "--data", f"nyu={nyu_root}")
    assert not list(Path().rglob("wandb"))
