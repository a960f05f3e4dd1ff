"""Runs in pytorch3d's environment: its timings and outputs for the inputs in one file, written to another."""

import runpy
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import pytorch3d
import torch
from pytorch3d.loss.point_mesh_distance import point_face_distance


def main(source: str, destination: str) -> None:
    backend = runpy.run_path(str(Path(__file__).parents[1] / "handlab/geometry/pytorch3d_renderer.py"))
    render = backend["render_with_pytorch3d"]
    inputs = np.load(source)
    vertices, faces, intrinsics, points = (
        torch.from_numpy(inputs[k]) for k in ("vertices", "faces", "intrinsics", "points")
    )
    count, meshes = points.shape[1], torch.arange(len(points))

    def distance() -> torch.Tensor:
        triangles = vertices[:, faces].flatten(0, 1)
        return point_face_distance(points.flatten(0, 1), meshes * count, triangles, meshes * len(faces), count).view(
            -1, count
        )

    outputs = {"version": pytorch3d.__version__, "wide": render(vertices[:2], faces, intrinsics[:2], (90, 150)).numpy()}
    vertices.requires_grad_()
    for key, job in (("render", lambda: render(vertices, faces, intrinsics, (128, 128))), ("distance", distance)):
        times = []
        for _ in range(2):
            start = perf_counter()
            values = job()
            (gradient,) = torch.autograd.grad(values.sum(), vertices)
            times.append(perf_counter() - start)
        outputs[f"{key}_seconds"] = min(times)
        outputs[f"{key}_values"], outputs[f"{key}_gradient"] = values.detach().numpy(), gradient.numpy()
    np.savez(destination, **outputs)


if __name__ == "__main__":
    main(*sys.argv[1:])
