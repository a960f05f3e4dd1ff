"""`handlab sweep`: hand a sweep to Weights & Biases, or run it here and rank the trials."""

import math
import sys
from bisect import bisect_left
from functools import partial
from pathlib import Path
from typing import Any

from handlab.errors import DivergedError, InputError
from handlab.outputs.atomic import write_text
from handlab.outputs.ownership import OutputFolder, has_text
from handlab.outputs.records import write_record
from handlab.recipes.ranks import claimed_by_first_rank, is_first_rank
from handlab.recipes.results import Grid, grid_as_markdown
from handlab.recipes.stages import Stage
from handlab.recipes.store import STAGES_NAME, OnChange, StageStore, require_a_choice, unlisted_stages
from handlab.recipes.sweeps import Sweep
from handlab.training.configs import Settings, as_arguments, merged
from handlab.training.wandb_logging import import_wandb

_RESULTS = ("sweep.json", "sweep.md")


def run_on_wandb(sweep: Sweep, overrides: Settings, count: int | None) -> None:
    wandb, project = import_wandb(), sweep.config.get("project", "handlab")
    # W&B's ${interpreter} is whichever `python` comes first on the PATH.
    command = [sys.executable, "-m", "handlab", "fit", *sweep.options]
    at = command.index("${args}")
    command[at:at] = as_arguments(overrides | {"wandb": project})
    config = sweep.config | {"command": command, "metric": sweep.config["metric"] | {"goal": sweep.goal}}
    try:
        wandb.agent(wandb.sweep(config, project=project), project=project, count=count)
    except wandb.errors.Error as error:
        raise InputError(f"W&B refused the sweep: {error}\nRun `wandb login`, or add --local.") from error


def run_locally(
    sweep: Sweep, overrides: Settings, count: int | None, seed: int, out: Path, on_change: OnChange
) -> None:
    """Trials are stages, so repeating the command skips the finished ones and resumes an interrupted one."""
    base, trials = sweep.base_settings(overrides), sweep.trials(count, seed)
    with claimed_by_first_rank(out, f"sweep {sweep.path.name}", partial(_unlisted_results, sweep)) as folder:
        if folder:
            folder.require_free(_RESULTS)
            folder.reserve(STAGES_NAME)
        store = StageStore(out)
        stages = [store.stage("trial", "fit", merged(base, values), redo=on_change == "redo") for values in trials]
        require_a_choice(distinct := list({stage.folder: stage for stage in stages}.values()), on_change)
        if any(stage.needs_a_choice or not stage.is_finished for stage in distinct):
            _run(distinct, store, sweep)
        if folder:
            _rank(sweep, trials, stages, folder)


def _unlisted_results(sweep: Sweep, out: Path) -> list[str]:
    """A folder of format 1 has no ledger, but its ranking names its sweep."""
    is_ours = has_text(out / "sweep.md", f"**{sweep.path.name}**") and has_text(out / "sweep.json", '"trials": [')
    return unlisted_stages(out) + list(_RESULTS) * is_ours


def _run(stages: list[Stage], store: StageStore, sweep: Sweep) -> None:
    from handlab.recipes.execution import prepared, run_stage

    for stage in prepared(stages, store):
        try:
            run_stage(stage, validate=True)
        except DivergedError as error:  # which says something about these values, and nothing about the others
            print(error)
        if is_first_rank():
            _score(stage, sweep)


def _score(stage: Stage, sweep: Sweep) -> float | None:
    return stage.score(sweep.metric) if stage.is_finished else None


def _rank(sweep: Sweep, trials: list[Settings], stages: list[Stage], folder: OutputFolder) -> None:
    """Trials with equal scores share a rank, and those that diverged come last."""
    scores, sign = [_score(stage, sweep) for stage in stages], -1 if sweep.goal == "maximize" else 1
    costs = [math.inf if score is None else sign * score for score in scores]
    best_first = sorted(costs)
    ranked: list[dict[str, Any]] = [
        {
            "rank": 1 + bisect_left(best_first, cost),
            "values": values,
            "score": score,
            "folder": stage.folder.relative_to(folder.path).as_posix(),
        }
        for values, stage, score, cost in zip(trials, stages, scores, costs, strict=True)
    ]
    ranked.sort(key=lambda trial: trial["rank"])
    lines = [
        [
            str(t["rank"]),
            "diverged" if t["score"] is None else f"{t['score']:.4g}",
            *map(_shown, t["values"].values()),
            t["folder"],
        ]
        for t in ranked
    ]
    simulated = any(stage.is_simulated for stage in stages if stage.is_finished)
    notes = [f"{'Higher' if sign < 0 else 'Lower'} is better.", *["Measured on simulated data."] * simulated]
    notes += ["The code has changed since some of these trials."] * any(stage.changed_code for stage in stages)
    markdown = grid_as_markdown(Grid(sweep.path.name, notes, ["Rank", sweep.metric, *trials[0], "Folder"], lines))
    with folder.writing() as scratch:
        write_record(
            scratch / "sweep.json",
            {"metric": sweep.metric, "goal": sweep.goal, "simulated": simulated, "trials": ranked},
        )
        write_text(scratch / "sweep.md", markdown)
    print(f"\n{markdown}\nResults: {folder.path / 'sweep.md'}")


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
