"""A recipe of small stages through `handlab reproduce`, with two jobs and with one."""

import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.timing import Ratio

_RECIPE = ["reproduce", "dsf", "--scale=smoke", "--rows", "Synth", "Synth-MultiView", "--seeds=3"]
_LONGER = ["--set", *(f"{stage}:data.samples_per_epoch=3200" for stage in ("pretrain", "pretrain-frontal"))]


def measure() -> Iterator[Ratio]:
    two, one = _seconds(2), _seconds(1)
    name = "Six trainings of 800 small steps and their tests, `--jobs 2`"
    yield Ratio(name, one / two, "at least 1.5", f"`--jobs 1` ({one:.0f} s against {two:.0f})")


def _seconds(jobs: int) -> float:
    """From starting Python to its exit."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "handlab", *_RECIPE, f"--jobs={jobs}", f"--out={folder}/out", *_LONGER]
        start = perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return perf_counter() - start
