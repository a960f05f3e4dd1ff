"""Rendering and point-to-mesh distance, with gradients, against pytorch3d on the CPU.

pytorch3d needs an environment of its own: PYTORCH3D_PYTHON names its interpreter.
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from benchmarks.timing import Ratio, median_seconds
from handlab.geometry import render_depth, squared_distance_to_mesh
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.synthesis.sampler import HandSampler, Synthesis

_HANDS, _SIZE, _POINTS = 32, 128, 2048


def operator_inputs() -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Vertices, faces, intrinsics, and points near the meshes."""
    hand, rng = HandModel(), Rng(0)
    _, window, mesh = HandSampler(hand, Synthesis(poses=256), _SIZE)(_HANDS, rng)
    vertices = window.xyz_to_camera(mesh.vertices).contiguous()
    points = vertices[:, rng.integers(vertices.shape[1], _POINTS)] + rng.normal(5, _HANDS, _POINTS, 3)
    return vertices, hand.faces, window.intrinsics(_SIZE), points


def measure() -> Iterator[Ratio]:
    vertices, faces, intrinsics, points = operator_inputs()
    peer = _run_peer(vertices=vertices, faces=faces, intrinsics=intrinsics, points=points)

    def render() -> Tensor:
        return render_depth(vertices, faces, intrinsics, (_SIZE, _SIZE))

    def distance() -> Tensor:
        return squared_distance_to_mesh(points, vertices, faces)

    vertices.requires_grad_()
    jobs = {
        "render": (render, f"Render {_HANDS} hands at {_SIZE} x {_SIZE}, with gradient", "at least 500"),
        "distance": (distance, f"Distance from {_HANDS} x {_POINTS} points, with gradient", "at least 100"),
    }
    for key, (job, name, target) in jobs.items():
        (seconds,) = median_seconds(lambda job=job: job().sum().backward(), repeats=30)
        if peer is None:
            yield Ratio(name, None, target, f"pytorch3d (ours: {1000 * seconds:.1f} ms)")
            continue
        values = job()
        _check_same_work(key, values, *torch.autograd.grad(values.sum(), vertices), peer)
        peer_seconds = float(peer[f"{key}_seconds"])
        times = f"{1000 * peer_seconds:.0f} ms against {1000 * seconds:.1f}"
        yield Ratio(name, peer_seconds / seconds, target, f"pytorch3d {peer['version']}, CPU ({times})")

    if peer is not None:
        wide = render_depth(vertices[:2], faces, intrinsics[:2], (90, 150)).detach().numpy()
        _check_close("a frame that is not square", wide, peer["wide"])


def _run_peer(**inputs: Tensor) -> dict[str, np.ndarray] | None:
    if not (python := os.environ.get("PYTORCH3D_PYTHON")):
        return None
    with TemporaryDirectory() as folder:
        np.savez(f"{folder}/in.npz", **{name: tensor.numpy() for name, tensor in inputs.items()})
        script = Path(__file__).with_name("pytorch3d_peer.py")
        subprocess.run([python, script, f"{folder}/in.npz", f"{folder}/out.npz"], check=True)
        return dict(np.load(f"{folder}/out.npz"))


def _check_same_work(key: str, values: Tensor, gradient: Tensor, peer: dict[str, np.ndarray]) -> None:
    _check_close(f"{key} values", values.detach().numpy(), peer[f"{key}_values"])
    _check_close(f"{key} gradients", gradient.numpy(), peer[f"{key}_gradient"])


def _check_close(what: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """A ray or a point that lies exactly between two faces may go to either, so a few may differ."""
    agreeing = np.isclose(ours, theirs, rtol=1e-5, atol=0.02).mean()
    print(f"{what}: {agreeing:.4%} agree with pytorch3d")
    if agreeing < 0.998:
        raise AssertionError(f"{what} differ from pytorch3d's, so the timings would not compare the same work")
