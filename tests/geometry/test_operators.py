import os
import subprocess
import sys

import pytest
import torch

from handlab.geometry import render_depth, squared_distance_to_mesh
from handlab.geometry.rng import Rng
from tests.helpers import DEVICES, REPOSITORY


def scene(device):
    rng = Rng(0, device=device)
    vertices = rng.normal(40, 2, 12, 3) + torch.tensor([0, 0, 300], device=device)
    intrinsics = torch.tensor([[30.0, 30, 8, 6]] * 2, device=device)
    return vertices.requires_grad_(), rng.integers(12, 15, 3), intrinsics, vertices.detach() + rng.normal(9, 2, 12, 3)


def fit(vertices, faces, intrinsics, points):
    depth = render_depth(vertices, faces, intrinsics, (12, 16))
    return depth.mean() + squared_distance_to_mesh(points, vertices, faces).mean()


@pytest.mark.parametrize("device", DEVICES)
def test_they_keep_torchs_rules_for_operators(device):
    vertices, faces, intrinsics, points = scene(device)
    parts = faces.new_zeros(2, 12), faces.new_ones(1, 15, dtype=torch.bool)
    torch.library.opcheck(torch.ops.handlab.visible_faces, (vertices, faces, intrinsics, 12, 16))
    torch.library.opcheck(torch.ops.handlab.nearest_faces, (points, vertices.detach(), faces, *parts))


@pytest.mark.parametrize("device", DEVICES)
def test_one_compiled_graph_holds_both_with_their_gradients(device):
    inputs = scene(device)
    compiled = torch.compile(fit, fullgraph=True, backend="aot_eager" if device == "cpu" else "inductor")
    with torch.autocast(device):
        ours, eager = compiled(*inputs), fit(*inputs)
    torch.testing.assert_close(*([loss, *torch.autograd.grad(loss, inputs[0])] for loss in (ours, eager)))


@pytest.mark.parametrize("device", DEVICES[1:])
def test_a_cuda_graph_replays_them_on_new_vertices(device):
    (vertices, *rest), graph, side = scene(device), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # compiles the kernels, which a capture cannot
        torch.autograd.grad(fit(vertices, *rest), vertices)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph):
        (replayed,) = torch.autograd.grad(fit(vertices, *rest), vertices)
    vertices.detach().add_(7)
    graph.replay()
    torch.testing.assert_close(replayed, *torch.autograd.grad(fit(vertices, *rest), vertices))


def test_the_triton_kernels_compile_for_ampere_and_hopper(tmp_path):
    pytest.importorskip("triton")
    variables = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.geometry.compile_kernels", "80", "90"]
    targets = subprocess.check_output(command, cwd=REPOSITORY, env=variables, text=True).split()
    assert targets == ["sm_80"] * 6 + ["sm_90a"] * 6
