"""Runs the stages that are due, for a recipe or a sweep, and says what they cost and how far they have got."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from handlab.errors import DivergedError, InputError
from handlab.recipes.cluster import on_cluster, require_slurm
from handlab.recipes.jobs import Job, Workers, in_turn
from handlab.recipes.ranks import is_first_rank, is_launched_as_many
from handlab.recipes.stages import Stage
from handlab.recipes.store import StageStore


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
        counts = (stage.settings.get(f"trainer.{name}", 1) for stage in stages for name in ("devices", "num_nodes"))
        is_spread = is_launched_as_many() or any(str(count) != "1" for count in counts)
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
    if is_first_rank():
        store.copy_shared(stages)
    if not any(stage.needs_a_choice or not stage.is_finished for stage in stages):
        return  # importing Lightning takes longer than all the rest of a command that has nothing to run
    count, gpus = placement.workers([stage for stage in stages if not stage.is_finished])
    failures: list[tuple[Stage, Exception]] = []
    with closing(Workers(count, gpus)) if count > 1 else nullcontext() as workers:
        from handlab.recipes.execution import has_ranks, prepared
        from handlab.recipes.forecast import Forecast

        is_here = placement.slurm is None
        jobs = prepared(stages, store, are_trials, is_one_process=is_here and not workers)
        is_shared = is_here and not workers and has_ranks([job.stage for job in jobs])
        forecast = Forecast([job.stage for job in jobs] * is_first_rank(), count)
        if forecast.is_long and is_here and not is_shared:
            forecast.time_steps(workers.threads if workers else None)
        _say(forecast.opening())

        def on_start(job: Job) -> None:
            if is_first_rank():
                store.record_origin(job.stage, job.code)
            verb = "Submitting" if not is_here else "Resuming" if job.stage.last_checkpoint else "Running"
            _say(f"== {verb} {job.stage.folder.name}")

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
            _say(f"== {job.stage.folder.name} {ending} {forecast.after(job.stage)}")
            on_end(job.stage)
    _raise_for(failures)


def _say(line: str) -> None:
    if is_first_rank():
        print(line, flush=True)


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
