"""Hands stages to SLURM, all at once and with their dependencies, so that they go on without the command."""

import getpass
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from handlab.errors import InputError
from handlab.outputs.records import read_record, write_record
from handlab.recipes.jobs import Job, OnStart, Outcomes

_DEFAULTS = {"time": 720, "stderr_to_stdout": True}  # a stage that runs out of its minutes is queued again
_SUBMISSION_NAME, _FOLDER_NAME = "slurm.json", "slurm"
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 1.0, 60.0


class _Resumable:
    """submitit queues a callable with this method again when its time is up. The stage resumes from its checkpoint."""

    def __init__(self, job: Job) -> None:
        self.job, self.path = job, list(sys.path)

    def __call__(self) -> None:
        sys.path[:] = self.path  # where the user's own code is
        self.job.run_elsewhere()

    def checkpoint(self) -> Any:
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def require_slurm() -> None:
    if find_spec("submitit") is None:
        raise InputError("--slurm needs submitit: pip install 'handlab[slurm]'.")
    if not (shutil.which("sbatch") and shutil.which("squeue")):
        raise InputError("--slurm needs SLURM's sbatch and squeue. Run the command on the cluster's login node.")


def on_cluster(jobs: Sequence[Job], on_start: OnStart, parameters: Mapping[str, Any]) -> Outcomes:
    """A stage that an earlier command left in the queue is awaited, and not submitted again."""
    if (queued := _queued()) is None:
        raise InputError("SLURM does not answer. See what `squeue` says.")
    numbers: dict[Path, str] = {}
    for job in jobs:
        record = job.stage.folder / _SUBMISSION_NAME
        if not (record.is_file() and (read_record(record)["job"], job.stage.folder.name) in queued):
            on_start(job)
            job.forget_failure()
            after = [numbers[s.folder] for s in job.stage.sources.values() if s.folder in numbers and not s.is_finished]
            write_record(record, {"job": _submit(job, after, parameters)})
        numbers[job.stage.folder] = read_record(record)["job"]

    waiting, pause = list(jobs), _FIRST_POLL_SECONDS
    while waiting:
        time.sleep(pause := min(1.2 * pause, _LONGEST_POLL_SECONDS))
        queued = _queued()
        ended = [
            job
            for job in waiting
            if queued is not None and (numbers[job.stage.folder], job.stage.folder.name) not in queued
        ]
        for job in ended:
            waiting.remove(job)
            if all(source.is_finished for source in job.stage.sources.values()):
                yield job, job.failure(job.stage.folder / _FOLDER_NAME)


def _submit(job: Job, after: Sequence[str], parameters: Mapping[str, Any]) -> str:
    from submitit import SlurmExecutor
    from submitit.core.utils import FailedJobError

    executor = SlurmExecutor(job.stage.folder / _FOLDER_NAME, max_num_timeout=100)
    ours = {"job_name": job.stage.folder.name, "dependency": f"afterok:{':'.join(after)}" if after else None}
    extra = {**parameters.get("additional_parameters", {}), "kill-on-invalid-dep": "yes"}
    try:
        executor.update_parameters(**_DEFAULTS | dict(parameters) | ours | {"additional_parameters": extra})
        return str(executor.submit(_Resumable(job)).job_id)
    except (ValueError, TypeError, FailedJobError) as error:
        raise InputError(f"SLURM did not take the stage {job.stage.name}: {error}") from None


def _queued() -> set[tuple[str, ...]] | None:
    """The number and name of each of this user's jobs that has not ended, or None if the controller is busy."""
    command = ["squeue", "--noheader", "--user", getpass.getuser(), "--format", "%i %j"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return None if answer.returncode else {tuple(line.split(" ", 1)) for line in answer.stdout.splitlines()}
