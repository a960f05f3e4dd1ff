"""Runs stages in turn, or side by side. This module imports no torch, so that a worker can first choose its device."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from multiprocessing import active_children, get_context, parent_process
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from handlab.errors import DivergedError, InputError
from handlab.outputs.records import read_record, write_record
from handlab.recipes.code import Checksums, SourceCode
from handlab.recipes.stages import Stage

LOG_NAME, _FAILURE_NAME, _LOCK_NAME = "log.txt", "failure.json", ".lock"
_ATTEMPTS = 2  # a worker that is killed gets one more, from the stage's last checkpoint
_code = SourceCode()


class Job(NamedTuple):
    """A stage, the checksums of the code that it is to run with, and whether to validate it at its end."""

    stage: Stage
    code: Checksums
    validate: bool

    def run_elsewhere(self) -> None:
        """In a process other than the command's, which learns of a failure from the stage's folder."""
        from handlab.recipes.execution import run_stage

        failure = self.stage.folder / _FAILURE_NAME
        try:
            if changed := _code.changed_since(self.code):
                raise InputError(f"{changed[0]} was edited after the command began. Repeat the command.")
            with FileLock(self.stage.folder / f"{_LOCK_NAME}{os.environ.get('SLURM_PROCID', 0)}"):
                if not self.stage.is_finished:
                    run_stage(self.stage, self.validate)
        except Exception as error:
            traceback.print_exc()
            message = str(error) if isinstance(error, InputError | OSError) else repr(error)
            write_record(failure, {"message": message, "diverged": isinstance(error, DivergedError)})
            raise InputError(message) from None

    def forget_failure(self) -> None:
        (self.stage.folder / _FAILURE_NAME).unlink(missing_ok=True)

    def failure(self, log: Path) -> Exception | None:
        """Once `run_elsewhere` has ended."""
        if self.stage.is_finished:
            return None
        path = self.stage.folder / _FAILURE_NAME
        record = read_record(path) if path.is_file() else {"message": "Its process was killed.", "diverged": False}
        return (DivergedError if record["diverged"] else InputError)(f"{record['message']} See {log}")


Outcomes = Iterator[tuple[Job, Exception | None]]
OnStart = Callable[[Job], None]


def in_turn(jobs: Sequence[Job], on_start: OnStart, has_ranks: bool) -> Outcomes:
    """In this process. With several ranks, it can go on only after a failure that they all have."""
    from handlab.recipes.execution import run_stage

    failed, survivable = set[Path](), DivergedError if has_ranks else Exception
    for job in jobs:
        if failed.isdisjoint(stage.folder for stage in job.stage.lineage):
            on_start(job)
            try:
                run_stage(job.stage, job.validate)
            except survivable as error:
                failed.add(job.stage.folder)
                yield job, error
            else:
                yield job, None


class Workers:
    """Processes that each keep one GPU, or a share of the cores, and that end when this one does."""

    def __init__(self, count: int, gpus: int) -> None:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")[:gpus]
        self.threads = max(usable_cores() // count, 1)
        shared = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(self.threads))
        self._variables = [shared | {"CUDA_VISIBLE_DEVICES": visible[n % gpus] if gpus else ""} for n in range(count)]
        self._strangers = set(active_children())
        self._pools = list(map(_started, self._variables))

    def run(self, jobs: Sequence[Job], on_start: OnStart) -> Outcomes:
        """Each job starts as soon as its sources are finished and a worker is free."""
        waiting, running, attempts = list(jobs), dict[Future[None], tuple[int, Job]](), dict[Path, int]()
        while True:
            free = set(range(len(self._pools))) - {worker for worker, _ in running.values()}
            ready = [job for job in waiting if all(source.is_finished for source in job.stage.sources.values())]
            for worker, job in zip(sorted(free), ready, strict=False):
                waiting.remove(job)
                on_start(job)
                job.forget_failure()
                attempts[job.stage.folder] = attempts.get(job.stage.folder, 0) + 1
                running[self._submit(worker, job)] = worker, job
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                _, job = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool) and attempts[job.stage.folder] < _ATTEMPTS:
                    waiting.insert(0, job)
                else:
                    yield job, job.failure(job.stage.folder / LOG_NAME)

    def _submit(self, worker: int, job: Job) -> Future[None]:
        with suppress(BrokenProcessPool):
            return self._pools[worker].submit(_run_logged, job)
        self._pools[worker] = _started(self._variables[worker])
        return self._pools[worker].submit(_run_logged, job)

    def close(self) -> None:
        """A stage that is cut short resumes from its checkpoint, so nothing is waited for."""
        for process in set(active_children()) - self._strangers:
            process.kill()
        for pool in self._pools:
            pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _started(variables: dict[str, str]) -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(1, get_context("spawn"), _become_a_worker, (variables,))
    pool.submit(os.getpid)  # so that it imports torch while the command is still checking its stages
    return pool


def _become_a_worker(variables: dict[str, str]) -> None:
    def end_with_the_command() -> None:
        if command := parent_process():
            command.join()
            os._exit(1)

    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command ends its workers itself
    threading.Thread(target=end_with_the_command, daemon=True).start()
    import_module("handlab.recipes.execution")


def _run_logged(job: Job) -> None:
    """Several stages' progress bars cannot share a terminal."""
    with (job.stage.folder / LOG_NAME).open("a") as log:
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
            os.dup2(log.fileno(), stream.fileno())
        job.run_elsewhere()
