import sys
from pathlib import Path

import pytest
import wandb
import yaml
from hypothesis import HealthCheck, given, settings

from handlab.recipes.sweeps import Sweep
from tests.helpers import finished_stages, read_json, seeds

COMMAND = ["${interpreter}", "-m", "handlab", "fit", "--config", "experiments/dsf/pretrain.yaml"]
COMMAND += ["--config=experiments/dsf/smoke/pretrain.yaml", "--trainer.max_steps", 6, "${args}"]


def sweep_file(parameters, **changes):
    config = {"command": COMMAND, "method": "grid", "metric": {"name": "val/mpe_aje_mm"}, "parameters": parameters}
    Path("sweep.yaml").write_text(yaml.safe_dump(config | changes, sort_keys=False))
    return Path("sweep.yaml")


def test_a_local_grid_is_ranked_with_diverged_trials_last_and_is_not_repeated(handlab_ok):
    command = (
        "sweep",
        sweep_file({"model.optimisation.lr": {"values": [1e30, 1e-7, 0.01]}}),
        "--local",
        "--out",
        "out",
    )
    handlab_ok(*command)
    trials = read_json("out/sweep.json")["trials"]
    assert [trial["values"]["model.optimisation.lr"] for trial in trials] == [0.01, 1e-7, 1e30]
    assert trials[0]["score"] < trials[1]["score"]
    assert trials[2]["score"] is None
    before = finished_stages("out")
    assert "diverged" in handlab_ok(*command)
    assert finished_stages("out") == before


def test_a_grid_has_every_combination():
    parameters = {"a": {"values": ["x", "y"]}, "b": {"parameters": {"c": {"min": 1, "max": 2}}}, "d": {"value": 0}}
    trials = Sweep(sweep_file(parameters)).trials(None, 0)
    assert trials == [{"a": a, "b.c": c, "d": 0} for a in "xy" for c in (1, 2)]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seeds)
def test_random_trials_keep_to_their_distributions_and_extend(seed):
    parameters = {
        "log": {"distribution": "log_uniform_values", "min": "1e-5", "max": 0.1},
        "whole": {"min": 2, "max": 4},
        "real": {"min": 2.0, "max": 4.0},
        "stepped": {"distribution": "q_uniform", "min": 0, "max": 64, "q": 8},
        "weighted": {"values": ["never", "always"], "probabilities": [0, 1]},
    }
    sweep = Sweep(sweep_file(parameters, method="random", run_cap=3))
    assert sweep.trials(None, seed) == sweep.trials(5, seed)[:3]
    for trial in sweep.trials(None, seed):
        assert 1e-5 <= trial["log"] <= 0.1
        assert trial["whole"] in (2, 3, 4)
        assert 2 < trial["real"] < 4
        assert trial["stepped"] in range(0, 65, 8)
        assert trial["weighted"] == "always"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"method": "bayes"}, "needs W&B"),
        ({"method": "random"}, "no end"),
        ({"metric": {"name": "test/pwe_aje_mm"}}, "test data"),
        ({"metric": {"name": "val/typo"}}, "logged only"),
        ({"command": "handlab fit"}, "`command` list"),
        ({"command": ["touch", "fit", "${args}"]}, "its command has touch"),
        ({"metric": {"name": "val/mpe_aje_mm", "goal": "best"}}, "needs `goal"),
        ({"metric": {"name": "val/accuracy_14"}}, "needs `goal"),
        ({"parameters": {"a": {"min": 0, "max": 10**12}}}, "the limit is 10,000"),
    ],
)
def test_a_sweep_that_cannot_run_here_says_why(handlab_fails, changes, message):
    changes = {"parameters": {"model.optimisation.lr": {"value": 0.01}}} | changes
    assert message in handlab_fails("sweep", sweep_file(**changes), "--local")


def test_handing_a_sweep_to_wandb_turns_its_logging_on(handlab_ok, monkeypatch):
    calls = {}
    monkeypatch.setattr(wandb, "sweep", lambda config, project: calls.update(config=config) or "an-id")
    monkeypatch.setattr(wandb, "agent", lambda sweep_id, project, count: calls.update(agent=(sweep_id, project, count)))
    handlab_ok("sweep", sweep_file({"a": {"values": [1]}}, project="mine"), "--count", 2, "--set", "data.batch_size=3")
    assert calls["agent"] == ("an-id", "mine", 2)
    assert calls["config"]["command"] == [
        sys.executable,
        *map(str, COMMAND[1:-1]),
        "--wandb=mine",
        "--data.batch_size=3",
        "${args}",
    ]


@pytest.mark.parametrize(("goal", "ranks"), [("maximise", [1, 1, 3]), ("MINIMIZE", [1, 2, 2])])
def test_the_goal_is_followed_however_it_is_spelt_and_ties_share_a_rank(handlab_ok, goal, ranks):
    parameters = {"model.optimisation.lr": {"values": [1e-7, 0.01, 1e-7]}}
    handlab_ok(
        "sweep", sweep_file(parameters, metric={"name": "val/mpe_aje_mm", "goal": goal}), "--local", "--out", "out"
    )
    trials = read_json("out/sweep.json")["trials"]
    scores = [trial["score"] for trial in trials]
    assert [trial["rank"] for trial in trials] == ranks
    assert scores == sorted(scores, reverse=goal == "maximise")


def test_someones_ranking_is_not_replaced(handlab_fails):
    Path("sweep.md").write_text("my notes")
    assert "sweep.md was not written by" in handlab_fails(
        "sweep", sweep_file({"a": {"value": 1}}), "--local", "--out", "."
    )
    assert Path("sweep.md").read_text() == "my notes"


def test_a_sweep_takes_a_scale_and_ranks_by_the_mean_of_its_seeds(handlab_ok):
    command = [word for word in COMMAND if "smoke" not in str(word)]
    path = sweep_file({"model.optimisation.lr": {"values": [1e-7, 0.01]}}, command=command)
    assert "Means of 2 seeds" in handlab_ok("sweep", path, "--local", "--scale", "smoke", "--seeds", 2, "--out", "out")
    best, _ = read_json("out/sweep.json")["trials"]
    assert best["values"] == {"model.optimisation.lr": 0.01}
    assert min(best["scores"]) < best["score"] == pytest.approx(sum(best["scores"]) / 2)
