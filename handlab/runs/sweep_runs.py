"""`handlab sweep`: hand a sweep to Weights & Biases, or run it here and rank the trials."""

from pathlib import Path
from typing import Any

from datamodules.catalogue import DATASETS
from handlab.errors import DivergedError, InputError
from handlab.files import write_text
from handlab.runs.configs import Settings, as_arguments, merged
from handlab.runs.ranks import is_first_rank, sole_use_of
from handlab.runs.records import write_record
from handlab.runs.results import Grid, grid_as_markdown
from handlab.runs.stages import Stage, folder_stamp
from handlab.runs.sweeps import Sweep
from handlab.runs.tracking import import_wandb


def run_on_wandb(sweep: Sweep, overrides: Settings, count: int | None) -> None:
    wandb, project = import_wandb(), sweep.config.get("project", "handlab")
    command = list(sweep.config["command"])
    at = command.index("${args}")
    command[at:at] = as_arguments(overrides | {"wandb": project})
    try:
        wandb.agent(wandb.sweep(sweep.config | {"command": command}, project=project), project=project, count=count)
    except wandb.errors.Error as error:
        raise InputError(f"W&B refused the sweep: {error}\nRun `wandb login`, or add --local.") from error


def run_locally(sweep: Sweep, overrides: Settings, count: int | None, seed: int, out: Path) -> None:
    """Trials are stages, so repeating the command skips the finished ones and resumes an interrupted one."""
    base, trials = merged(sweep.base_settings(), overrides), sweep.trials(count, seed)
    stamp = _data_stamp(base)
    stages = [Stage("trial", "fit", merged(base, values), out / "stages", data_stamp=stamp) for values in trials]
    with sole_use_of(out):
        _run(list({stage.folder: stage for stage in stages if not stage.is_finished}.values()), sweep)
        if is_first_rank():
            _rank(sweep, trials, stages, out)


def _data_stamp(settings: Settings) -> str:
    """Of the dataset that the config names, which must be here before any trial starts."""
    class_name = str(settings.get("data.class_path")).rpartition(".")[2]
    dataset = next(
        (dataset for dataset in DATASETS.values() if class_name in (dataset.datamodule, dataset.depth_datamodule)), None
    )
    return folder_stamp(dataset.locate(settings.get("data.root"))) if dataset else ""


def _run(stages: list[Stage], sweep: Sweep) -> None:
    if stages:
        from handlab.runs.execution import check_stages, run_stage

        check_stages(stages)
    for stage in stages:
        try:
            run_stage(stage, validate=True)
        except DivergedError as error:  # which says something about these values, and nothing about the others
            print(error)
        if is_first_rank():
            _score(stage, sweep)


def _score(stage: Stage, sweep: Sweep) -> float | None:
    return stage.score(sweep.metric) if stage.is_finished else None


def _rank(sweep: Sweep, trials: list[Settings], stages: list[Stage], out: Path) -> None:
    ranked: list[dict[str, Any]] = [
        {"values": values, "score": _score(stage, sweep), "folder": stage.folder.relative_to(out).as_posix()}
        for values, stage in zip(trials, stages, strict=True)
    ]
    ranked.sort(key=lambda t: (t["score"] is None, (t["score"] or 0) * (-1 if sweep.maximise else 1)))
    simulated = any(stage.is_simulated for stage in stages if stage.is_finished)
    write_record(out / "sweep.json", {"metric": sweep.metric, "simulated": simulated, "trials": ranked})
    lines = [
        [
            str(place),
            "diverged" if t["score"] is None else f"{t['score']:.4g}",
            *map(_shown, t["values"].values()),
            t["folder"],
        ]
        for place, t in enumerate(ranked, start=1)
    ]
    notes = ["Measured on simulated data."] if simulated else []
    markdown = grid_as_markdown(Grid(sweep.path.name, notes, ["Rank", sweep.metric, *trials[0], "Folder"], lines))
    write_text(out / "sweep.md", markdown)
    print(f"\n{markdown}\nResults: {out / 'sweep.md'}")


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
