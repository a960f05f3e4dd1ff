"""Stages side by side, on a cluster, shared between recipes, and counted before they run."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml
from filelock import FileLock

from handlab.recipes import forecast, reproduce
from handlab.recipes.scheduling import Placement
from handlab.recipes.store import StageStore
from handlab.training.configs import EXPERIMENTS
from tests.helpers import REPOSITORY, finished_stages, read_csv, read_json


def recipe(name="mine", **changes):
    """Two rows on rendered hands, of which `slow` hardly learns."""
    Path(name, "smoke").mkdir(parents=True)
    for file in ("pretrain.yaml", "smoke/pretrain.yaml"):
        shutil.copy(EXPERIMENTS / "dsf" / file, Path(name, file))
    scoring = {"model": {"class_path": "handlab.methods.dsf.phase.DSFPhase", "init_args": {"synthesis": {"poses": 64}}}}
    scoring["data"] = {"class_path": "datamodules.RenderedHandsDataModule", "init_args": {"held_out": 4}}
    Path(name, "test.yaml").write_text(yaml.safe_dump(scoring))
    rates = {"quick": 0.01, "slow": 1e-7}
    stages = {row: {"config": "pretrain.yaml", "set": {"model.optimisation.lr": lr}} for row, lr in rates.items()}
    table = {"name": "1", "caption": "Rates", "columns": {"MPE": "test/mpe_aje_mm"}}
    content = {
        "title": name,
        "citation": "",
        "scales": {"smoke": {}},
        "stages": stages | {"test": {"config": "test.yaml", "verb": "test"}},
        "tables": [table | {"rows": [{"name": row, "stages": [row, "test"]} for row in rates]}],
        "claims": [{"says": "It <b>learns</b>", "table": "1", "column": "MPE", "lower": "quick", "higher": "slow"}],
    }
    Path(name, "recipe.yaml").write_text(yaml.safe_dump(content | changes))
    return ("reproduce", name, "--scale", "smoke")


def values(out):
    return {row["row"]: row["values"] for row in read_json(f"{out}/results.json")["rows"]}


def test_seeds_give_intervals_differences_claims_and_links(handlab_ok):
    printed = handlab_ok(*recipe(), "--seeds", 3, "--out", "out")
    results, page = read_json("out/results.json"), Path("out/report.html").read_text()
    (quick, slow), (claim,), (difference,) = results["rows"], results["claims"], results["differences"]
    assert len(set(quick["values"])) == 3
    assert quick["interval"][0] < quick["value"] == pytest.approx(sum(quick["values"]) / 3)
    assert claim["difference"] == pytest.approx(quick["value"] - slow["value"]) == -difference["difference"]
    assert claim["verdict"] == ("holds" if claim["interval"][1] < 0 else "not shown")
    assert page.index("It &lt;b&gt;learns") < page.index("Table 1")
    links = set(re.findall(r'href="(stages[^"]+)"', page))
    assert sum(link.endswith("weights.safetensors") for link in links) == 6 == len(links) / 2
    assert all(Path("out", link).exists() for link in links)
    assert f"quick & {quick['value']:.2f} $\\pm$" in Path("out/results.tex").read_text()
    assert "6 trainings, about 48 steps" in printed
    assert "Left: 1 of 12 stages" in printed


def test_a_claim_about_no_cell_is_refused(handlab_fails):
    claim = {"says": "", "table": "1", "column": "MPE", "lower": "quick", "higher": "absent"}
    assert "a claim is about absent" in handlab_fails(*recipe(claims=[claim]))


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_failed_stage_stops_only_what_depends_on_it(handlab_fails, jobs):
    error = handlab_fails(*recipe(), "--jobs", jobs, "--out", "out", "--set", "quick:model.optimisation.lr=1e30")
    assert "not finite" in error
    assert {row: len(found) for row, found in values("out").items()} == {"quick": 0, "slow": 1}


def test_a_long_run_times_its_steps_and_refreshes_its_report(handlab_ok, monkeypatch):
    monkeypatch.setattr(forecast, "_WORTH_TIMING_STEPS", 1)
    monkeypatch.setattr(reproduce, "_REFRESH_SECONDS", 0)
    write, seen = reproduce.write_reports, []

    def noted(*arguments, **options):
        markdown = write(*arguments, **options)
        seen.append(sum(map(len, values("out").values())))
        return markdown

    monkeypatch.setattr(reproduce, "write_reports", noted)
    assert re.search(r"about 16 steps, about 0.00 GB, about \d+ minute", handlab_ok(*recipe(), "--out", "out"))
    assert seen == [1, 2, 2]


def test_the_counted_steps_are_those_that_are_taken(handlab_ok):
    command = ("reproduce", "dsf", "--scale", "smoke", "--rows", "Synth-SelfSup", "--out", "out")
    counted = int(re.search(r"2 trainings, about (\d+) steps", handlab_ok(*command))[1])
    logs = (read_csv(path) for path in Path("out").glob("stages/*/version_0/metrics.csv"))
    assert counted == sum(bool(row.get("train/loss")) for log in logs for row in log)
    assert "In all: 0 trainings" in handlab_ok(*command, "--dry-run")


def test_a_dry_run_counts_a_papers_cost_without_its_data(handlab_ok):
    plan = handlab_ok("reproduce", "dsf", "--rows", "AWR (ResNet-18)", "--dry-run")
    assert re.search(rf"VII: 5 trainings, about {5 * 40 * (72757 // 32):,} steps, about 1.\d\d GB", plan)


def test_another_recipes_stages_are_copied_unless_ours_came_from_elsewhere(handlab_ok, tiny_weights):
    handlab_ok(*recipe("first"), "--out", "a")
    second = recipe("second")
    handlab_ok(*second, "--out", "b", "--rows", "slow")
    shutil.rmtree(next(Path("b").glob("stages/test-*")))
    shutil.copy(tiny_weights, next(Path("b").glob("stages/*/version_0/weights.safetensors")))
    assert handlab_ok(*second, "--out", "b", "--share", "a", "--dry-run").count("to copy") == 2
    printed = handlab_ok(*second, "--out", "b", "--share", "a")
    assert (printed.count("== Copying"), printed.count("== Running")) == (2, 1)
    shutil.rmtree("a/stages")
    assert "== " not in handlab_ok(*second, "--out", "b")
    assert values("b")["quick"] == values("a")["quick"]


@pytest.mark.parametrize(
    ("jobs", "settings", "chains", "expected"),
    [
        (None, {}, 9, 4),
        (None, {}, 1, 1),
        (None, {"trainer.devices": 4}, 9, 1),
        (2, {}, 9, 2),
        (None, {"trainer.accelerator": "cpu"}, 9, 1),
    ],
)
def test_each_gpu_gets_a_stage_by_default(monkeypatch, jobs, settings, chains, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    stages = [StageStore(Path()).stage("fit", "fit", settings | {"seed_everything": seed}) for seed in range(chains)]
    assert Placement(jobs).workers(stages)[0] == expected


def test_jobs_cannot_go_with_several_devices_a_stage(handlab_fails):
    assert "one device" in handlab_fails(*recipe(), "--jobs", 2, "--set", "trainer.devices=2")


def started(*arguments):
    """A command whose trainings last long enough to be caught, once one of them has a checkpoint."""
    command = [sys.executable, "-m", "handlab", *map(str, arguments)]
    process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(REPOSITORY)})
    while not any(Path("out").glob("stages/*/version_0/checkpoints/last.ckpt")):
        assert process.poll() is None
        time.sleep(0.05)
    return process


LONGER = ("--set", "checkpoint_seconds=0.2", "quick:trainer.max_epochs=12", "slow:trainer.max_epochs=12")


@pytest.mark.slow
def test_two_jobs_give_the_serial_rows(handlab_ok):
    command = (*recipe(), "--seeds", 2)
    handlab_ok(*command, "--out", "serial")
    assert "2 at a time" in handlab_ok(*command, "--jobs", 2, "--out", "out")
    assert finished_stages("out").keys() == finished_stages("serial").keys()
    for row, expected in values("serial").items():
        assert values("out")[row] == pytest.approx(expected, rel=0.01)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_killed_worker_is_replaced_and_its_stage_resumes():
    process = started(*recipe(), "--jobs", 2, "--out", "out", *LONGER)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    for worker in (pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()):
        os.kill(int(worker), signal.SIGKILL)
    assert process.wait(300) == 0
    assert len(finished_stages("out")) == 4
    assert any(Path("out").glob("stages/pretrain-*/version_1/weights.safetensors"))


@pytest.mark.slow
def test_workers_end_with_a_killed_command_which_can_be_repeated(handlab_ok):
    command = (*recipe(), "--jobs", 2, "--out", "out", *LONGER)
    (process := started(*command)).kill()
    process.wait()
    for lock in Path("out").glob("stages/*/.lock0"):
        FileLock(lock).acquire(timeout=5).lock.release()
    assert len(finished_stages("out")) < 2
    assert "== Resuming" in handlab_ok(*command)
    assert len(finished_stages("out")) == 4


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("HANDLAB_SLURM"), reason="HANDLAB_SLURM does not allow submitting jobs")
def test_slurm_runs_them_in_order_and_goes_on_without_the_command(handlab_fails):
    failing = ("slow:model.optimisation.lr=1e30",)
    command = (*recipe(), "--out", "out", *LONGER, *failing, "--slurm", "time=10", "cpus_per_task=1")
    (process := started(*command)).kill()
    process.wait()
    submitted = {path: path.read_text() for path in Path("out").glob("stages/*/slurm.json")}
    assert len(submitted) == 4
    assert "not finite" in handlab_fails(*command)
    assert {row: len(found) for row, found in values("out").items()} == {"quick": 1, "slow": 0}
    assert all(path.read_text() == text for path, text in submitted.items() if (path.parent / "stage.json").exists())
