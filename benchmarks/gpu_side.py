"""One side of `benchmarks.gpu`. It runs on whichever handlab is on the path, so it uses only lasting names."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import torch
from lightning import Callback

from handlab.cli.main import main
from handlab.geometry import render_depth, squared_distance_to_mesh

_REPEATS, _WARM_UP = 20, 3
_waits: list[float] = []
_steps: list[float] = []


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return perf_counter()


class Stopwatch(Callback):
    """Times each step, with its wait for data."""

    def on_train_start(self, *_: Any) -> None:
        self._resumed = _now()

    def on_train_batch_start(self, *_: Any) -> None:
        _waits.append(perf_counter() - self._resumed)

    def on_train_batch_end(self, *_: Any) -> None:
        _steps.append(_now() - self._resumed)
        self._resumed = _now()


def _operators(
    vertices: torch.Tensor, faces: torch.Tensor, intrinsics: torch.Tensor, points: torch.Tensor
) -> dict[str, float]:
    jobs = {
        "render": lambda: render_depth(vertices, faces, intrinsics, (128, 128)),
        "distance": lambda: squared_distance_to_mesh(points, vertices, faces),
    }
    if find_spec("pytorch3d"):
        from pytorch3d.loss.point_mesh_distance import point_face_distance

        meshes = torch.arange(len(points), device=points.device)
        jobs["pytorch3d render"] = lambda: render_depth(vertices, faces, intrinsics, (128, 128), "pytorch3d")
        jobs["pytorch3d distance"] = lambda: point_face_distance(
            points.flatten(0, 1),
            meshes * points.shape[1],
            vertices[:, faces].flatten(0, 1),
            meshes * len(faces),
            points.shape[1],
        )
    vertices.requires_grad_()
    seconds = {}
    for name, job in jobs.items():
        times = [_now()]
        for _ in range(_REPEATS):
            job().sum().backward()
            times.append(_now())
        seconds[name] = median(torch.tensor(times, dtype=torch.float64).diff().tolist())
    return seconds


if __name__ == "__main__":
    work, out = torch.load(sys.argv[1]), Path(sys.argv[2])
    results: dict[str, Any] = _operators(*work["inputs"])
    for name, arguments in work["trainings"].items():
        del _waits[:], _steps[:]
        if main([*arguments, "--trainer.callbacks=[__main__.Stopwatch]"]) == 0:
            results[name] = median(_steps[_WARM_UP:]), sum(_waits[_WARM_UP:]) / sum(_steps[_WARM_UP:])
    out.write_text(json.dumps(results))
