"""The operators and every method's step, beside the released code, which is taken from git, and beside pytorch3d."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from benchmarks.geometry import operator_inputs
from benchmarks.timing import DEVICE, Ratio
from benchmarks.training import METHODS, settings_of
from handlab.training.configs import as_arguments

_RELEASE, _REPOSITORY = "09207e1", Path(__file__).parents[1]
_OPERATORS = {"render": "Render 32 hands at 128 x 128", "distance": "Distance from 32 x 2048 points"}


def measure(*names: str) -> Iterator[Ratio]:
    with TemporaryDirectory() as folder:
        home, trainings = Path(folder), {}
        for name in names or METHODS:
            settings = settings_of(name, home) | {"trainer.max_epochs": -1, "trainer.max_steps": 8}
            trainings[name] = ["fit", f"--config=experiments/{METHODS[name][0]}.yaml", *as_arguments(settings)]
        inputs = [tensor.to(DEVICE) for tensor in operator_inputs()]
        torch.save({"inputs": inputs, "trainings": trainings}, home / "work.pt")
        (released := home / "released").mkdir()
        archive = subprocess.check_output(["git", "archive", _RELEASE], cwd=_REPOSITORY)
        subprocess.run(["tar", "-x"], input=archive, cwd=released, check=True)
        ours, theirs = _side(_REPOSITORY, home), _side(released, home)

    for key, title in _OPERATORS.items():
        for peer, seconds, target in (
            (_RELEASE, theirs[key], "at least 5"),
            ("pytorch3d", ours.get(f"pytorch3d {key}"), ""),
        ):
            times = f"{1000 * seconds:.2f} ms against {1000 * ours[key]:.2f}" if seconds else "not installed"
            yield Ratio(
                f"{title}, with gradient", seconds and seconds / ours[key], target, f"{peer}, {DEVICE} ({times})"
            )
    for name in trainings:
        (step, waiting), (released_step, _) = ours[name], theirs[name]
        times = f"{1000 * released_step:.0f} ms against {1000 * step:.0f}"
        yield Ratio(f"Training step of {name}", released_step / step, "at least 1", f"{_RELEASE}, {DEVICE} ({times})")
        yield Ratio("Its share of waiting for data", waiting, "under 0.1", "the whole step")


def _side(tree: Path, home: Path) -> dict[str, Any]:
    script, out = Path(__file__).with_name("gpu_side.py"), home / "times.json"
    variables = os.environ | {"PYTHONPATH": str(tree), "HANDLAB_CACHE": str(home / f"cache-{tree.name}")}
    subprocess.run([sys.executable, "-P", script, home / "work.pt", out], cwd=tree, env=variables, check=True)
    return json.loads(out.read_text())
