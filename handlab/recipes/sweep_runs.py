"""`handlab sweep`: hand a sweep to Weights & Biases, or run it here and rank the trials."""

import math
import sys
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from handlab.errors import InputError
from handlab.outputs.atomic import write_text
from handlab.outputs.ownership import OutputFolder, has_text
from handlab.outputs.records import write_record
from handlab.recipes.ranks import claimed_by_first_rank
from handlab.recipes.results import Grid, grid_as_markdown
from handlab.recipes.scheduling import Placement, run_stages
from handlab.recipes.schema import MAX_SEEDS
from handlab.recipes.stages import Stage
from handlab.recipes.statistics import CONFIDENCE, interval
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


@dataclass(frozen=True)
class LocalRun:
    """The options of `handlab sweep --local`. `seed` draws a random sweep's trials, and each runs `seeds` times."""

    out: Path
    count: int | None = None
    seed: int = 0
    seeds: int = 1
    on_change: OnChange = "stop"
    placement: Placement = field(default_factory=Placement)
    shared: Sequence[Path] = ()


def run_locally(sweep: Sweep, overrides: Settings, run: LocalRun) -> None:
    """Trials are stages, so repeating the command skips the finished ones and resumes an interrupted one."""
    base, trials = sweep.base_settings(overrides), sweep.trials(run.count, run.seed)
    if run.seeds > MAX_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}.")
    with claimed_by_first_rank(run.out, f"sweep {sweep.path.name}", partial(_unlisted_results, sweep)) as folder:
        if folder:
            folder.require_free(_RESULTS)
            folder.reserve(STAGES_NAME)
        store, redo = StageStore(run.out, run.shared), run.on_change == "redo"
        runs = [
            [store.stage("trial", "fit", each, redo=redo) for each in _seeded(merged(base, values), run.seeds)]
            for values in trials
        ]
        distinct = list({stage.folder: stage for seed in zip(*runs, strict=True) for stage in seed}.values())
        require_a_choice(distinct, run.on_change)
        # Asking for each score at once stops a sweep whose metric is misspelt after its first trial.
        run_stages(distinct, store, run.placement, lambda stage: folder and _score(stage, sweep), are_trials=True)
        if folder:
            _rank(sweep, trials, runs, folder)


def _seeded(settings: Settings, seeds: int) -> list[Settings]:
    return [settings] + [
        settings | {"seed_everything": settings.get("seed_everything", 0) + n} for n in range(1, seeds)
    ]


def _unlisted_results(sweep: Sweep, out: Path) -> list[str]:
    """A folder of format 1 has no ledger, but its ranking names its sweep."""
    is_ours = has_text(out / "sweep.md", f"**{sweep.path.name}**") and has_text(out / "sweep.json", '"trials": [')
    return unlisted_stages(out) + list(_RESULTS) * is_ours


def _score(stage: Stage, sweep: Sweep) -> float | None:
    return stage.score(sweep.metric) if stage.is_finished else None


def _rank(sweep: Sweep, trials: list[Settings], runs: list[list[Stage]], folder: OutputFolder) -> None:
    """By the mean over seeds. Trials with equal scores share a rank, and those that diverged on any seed come last."""
    by_seed, stages = [[_score(stage, sweep) for stage in seeds] for seeds in runs], list(chain.from_iterable(runs))
    whole = [[] if None in seeds else cast(list[float], seeds) for seeds in by_seed]
    scores, sign = [fmean(seeds) if seeds else None for seeds in whole], -1 if sweep.goal == "maximize" else 1
    costs = [math.inf if score is None else sign * score for score in scores]
    best_first = sorted(costs)
    ranked: list[dict[str, Any]] = [
        {
            "rank": 1 + bisect_left(best_first, costs[trial]),
            "values": values,
            "score": scores[trial],
            "scores": by_seed[trial],
            "interval": interval(whole[trial]),
            "folder": runs[trial][0].folder.relative_to(folder.path).as_posix(),
        }
        for trial, values in enumerate(trials)
    ]
    ranked.sort(key=lambda trial: trial["rank"])
    lines = [
        [
            str(t["rank"]),
            "diverged" if t["score"] is None else f"{t['score']:.4g}" + _shown_interval(t["interval"]),
            *map(_shown, t["values"].values()),
            t["folder"],
        ]
        for t in ranked
    ]
    simulated = any(stage.is_simulated for stage in stages if stage.is_finished)
    notes = [f"{'Higher' if sign < 0 else 'Lower'} is better.", *["Measured on simulated data."] * simulated]
    notes += [f"Means of {len(runs[0])} seeds, with {CONFIDENCE:.0%} intervals by Student's t."] * (len(runs[0]) > 1)
    notes += [f"At the {sweep.scale} scale."] * (sweep.scale != "paper")
    notes += ["The code has changed since some of these trials."] * any(stage.changed_code for stage in stages)
    markdown = grid_as_markdown(Grid(sweep.path.name, notes, ["Rank", sweep.metric, *trials[0], "Folder"], lines))
    with folder.writing() as scratch:
        write_record(
            scratch / "sweep.json",
            {"metric": sweep.metric, "goal": sweep.goal, "simulated": simulated, "trials": ranked},
        )
        write_text(scratch / "sweep.md", markdown)
    print(f"\n{markdown}\nResults: {folder.path / 'sweep.md'}")


def _shown_interval(bounds: list[float] | None) -> str:
    return "" if bounds is None else f" ({bounds[0]:.4g} to {bounds[1]:.4g})"


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
