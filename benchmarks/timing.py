"""Timing that survives a machine whose speed drifts."""

import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from statistics import median
from time import perf_counter
from typing import NamedTuple

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Ratio(NamedTuple):
    """`ratio` is None where the peer is not installed."""

    name: str
    ratio: float | None
    target: str
    baseline: str


def ratios_of(benchmark: str) -> list[Ratio]:
    return list(import_module(f"benchmarks.{benchmark}").measure())


def median_seconds(*jobs: Callable[[], object], repeats: int) -> list[float]:
    """The jobs take turns, after one round that warms them up."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, record in zip(jobs, times, strict=True):
            start = perf_counter()
            job()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            record.append(perf_counter() - start)
    return [median(record[1:]) for record in times]


def peak_memory_mb(*command: str) -> float:
    """The most that a new process had resident. It is started by a small one, because a child inherits the figure."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    units_a_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    return int(subprocess.check_output([sys.executable, "-c", script, *command])) / units_a_megabyte
