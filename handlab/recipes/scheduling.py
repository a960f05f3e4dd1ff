"""Runs the stages that are due, for a recipe or a sweep, and says what they cost and how far they have got."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any

from handlab.errors import DivergedError, InputError
from handlab.recipes.cluster import on_cluster, require_slurm
from handlab.recipes.jobs import Job, Outcomes, Workers, in_turn
from handlab.recipes.ranks import is_first_rank
from handlab.recipes.stages import Stage
from handlab.recipes.store import StageStore

_LAUNCHED_AS_MANY = ("WORLD_SIZE", "SLURM_NTASKS")


@dataclass(frozen=True)
class Placement:
    """Where stages run.

    Attributes:
        jobs: At once. By default one for each GPU, unless a stage is to use several itself.
        slurm: submitit's parameters, to hand them to a cluster.
    """

    jobs: int | None = None
    slurm: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.slurm is not None:
            if self.jobs:
                raise InputError("With --slurm the cluster decides how many stages run at once. Leave --jobs out.")
            require_slurm()

    def workers(self, stages: Sequence[Stage]) -> tuple[int, int]:
        """How many there are, and how many GPUs they share."""
        is_spread = any(os.environ.get(name, "1") != "1" for name in _LAUNCHED_AS_MANY) or any(
            str(stage.settings.get(f"trainer.{name}", 1)) != "1"
            for stage in stages
            for name in ("devices", "num_nodes")
        )
        if is_spread and (self.jobs or 1) > 1:
            raise InputError("--jobs gives each stage one device, so it cannot go with a launcher or trainer.devices.")
        if is_spread or self.slurm is not None or self.jobs == 1:
            return 1, 0
        import torch

        gpus = torch.cuda.device_count() * any(stage.settings.get("trainer.accelerator") != "cpu" for stage in stages)
        # A lone chain of stages is better off with every GPU.
        chains = sum(all(source.is_finished for source in stage.sources.values()) for stage in stages)
        return min(self.jobs or (gpus if gpus and chains > 1 else 1), max(len(stages), 1)), gpus


def run_stages(
    stages: Sequence[Stage],
    store: StageStore,
    placement: Placement,
    on_end: Callable[[Stage], object],
    are_trials: bool = False,
) -> None:
    """A stage that fails stops only those that depend on it, and is raised at the end. A trial may diverge."""
    if store.has_shared and any(os.environ.get(name, "1") != "1" for name in _LAUNCHED_AS_MANY):
        raise InputError("--share cannot go with a launcher, whose processes would not agree on what is finished.")
    if is_first_rank():
        store.copy_shared(stages)
    if not any(stage.needs_a_choice or not stage.is_finished for stage in stages):
        return  # importing Lightning takes longer than all the rest of a command that has nothing to run
    (count, gpus), failures = (
        placement.workers([s for s in stages if not s.is_finished]),
        list[tuple[Stage, Exception]](),
    )
    with ExitStack() as stack:
        workers = stack.enter_context(closing(Workers(count, gpus))) if count > 1 else None
        from handlab.recipes.cost import Forecast
        from handlab.recipes.execution import has_ranks, prepared

        jobs = prepared(stages, store, are_trials, is_one_process=workers is None and placement.slurm is None)
        due, is_here = [job.stage for job in jobs], placement.slurm is None
        is_shared = is_here and workers is None and has_ranks(due)
        forecast = Forecast(
            due, count, can_time=is_here and not is_shared, threads=workers.threads if workers else None
        )

        def say(line: str) -> None:
            if is_first_rank():
                print(line, flush=True)

        def on_start(job: Job) -> None:
            if is_first_rank():
                store.record_origin(job.stage, job.code)
            verb = "Submitting" if not is_here else "Resuming" if job.stage.last_checkpoint else "Running"
            say(f"== {verb} {job.stage.folder.name}")

        say(forecast.opening())
        outcomes: Outcomes
        if placement.slurm is not None:
            outcomes = on_cluster(jobs, on_start, placement.slurm)
        elif workers:
            outcomes = workers.run([_on_one_device(job) for job in jobs], on_start)
        else:
            outcomes = in_turn(jobs, on_start, is_shared)
        for job, error in outcomes:
            if error is not None and not (are_trials and isinstance(error, DivergedError)):
                failures.append((job.stage, error))
            ending = "is finished." if error is None else f"failed: {error}"
            say(f"== {job.stage.folder.name} {ending} {forecast.after(job.stage)}")
            on_end(job.stage)
    _raise_for(failures)


def _on_one_device(job: Job) -> Job:
    return job._replace(stage=replace(job.stage, settings=job.stage.settings | {"trainer.devices": 1}))


def _raise_for(failures: Sequence[tuple[Stage, Exception]]) -> None:
    """A fault in the code keeps its traceback."""
    for _, error in failures:
        if len(failures) == 1 or not isinstance(error, InputError | OSError):
            raise error
    if failures:
        lines = "".join(f"\n{stage.folder.name}: {error}" for stage, error in failures)
        raise InputError(f"{len(failures)} stages failed, and those that depend on them were not run.{lines}")
