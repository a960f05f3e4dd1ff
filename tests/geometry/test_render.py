from importlib.util import find_spec

import pytest
import torch
from hypothesis import given

from handlab.errors import InputError
from handlab.geometry import depth_to_points, render_depth, squared_distance_to_mesh
from handlab.geometry.rng import Rng
from handlab.ops.visible_faces import depth_from_all_pairs
from tests.helpers import DEVICES, seeds

INTRINSICS, SIZE = torch.tensor([20.0, 22.0, 11.3, 7.6]), (16, 24)
TRIANGLE = torch.tensor([[0, 1, 2]])


def random_mesh(seed, nearest):
    rng = Rng(seed)
    vertices = torch.cat([rng.uniform(-90, 90, 2, 12, 2), rng.uniform(nearest, 200, 2, 12, 1)], dim=-1)
    return vertices, rng.integers(12, 15, 3)


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize("device", DEVICES)
def test_equals_pytorch3d_in_values_and_gradients(pytorch3d_oracle, device):
    oracle = pytorch3d_oracle
    vertices = oracle["vertices"].to(device).requires_grad_()
    depth = render_depth(vertices, oracle["faces"], oracle["intrinsics"], (128, 128)).cpu()
    depth.sum().backward()
    assert torch.equal(depth > 0, oracle["depth"] > 0)
    assert (depth - oracle["depth"]).abs().max() < 1e-3
    assert (vertices.grad.cpu() - oracle["depth_sum_grad"]).norm() < 3e-5 * oracle["depth_sum_grad"].norm()


@given(seeds)
def test_equals_the_reference_in_values_and_gradients_even_behind_the_camera(kernel, seed):
    (vertices, faces), pull = random_mesh(seed, nearest=-100), Rng(seed, 1).normal(1, 2, *SIZE)
    faces = faces[(faces != faces.roll(1, 1)).all(1)]  # the reference's gradient is NaN for a face with no area
    ours = render_depth(vertices.requires_grad_(), faces, INTRINSICS, SIZE)
    expected = depth_from_all_pairs(vertices.double(), faces, INTRINSICS.double().expand(2, 4), SIZE).float()
    torch.testing.assert_close(ours, expected, atol=2e-3, rtol=0)
    gradient, reference = (torch.autograd.grad(depth, vertices, pull)[0] for depth in (ours, expected))
    assert (gradient - reference).norm() <= 1e-3 * reference.norm()


@given(seeds)
def test_rendered_points_lie_on_the_mesh(seed):
    vertices, faces = random_mesh(seed, nearest=-100)
    depth = render_depth(vertices, faces, INTRINSICS, SIZE)
    distances = squared_distance_to_mesh(depth_to_points(depth, INTRINSICS).flatten(1, 2), vertices, faces).sqrt()
    assert (distances * (depth.flatten(1) > 0)).max() < 0.02


def test_gradient_matches_finite_differences():
    vertices, faces = random_mesh(1, nearest=80)
    vertices = vertices.double().requires_grad_()
    assert torch.autograd.gradcheck(lambda v: render_depth(v, faces, INTRINSICS, SIZE), vertices, fast_mode=True)


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize(
    "corners",
    [
        pytest.param([[0, 0, 100]] * 3, id="a point"),
        pytest.param([[-50, 0, 100], [0, 0, 100], [50, 0, 100]], id="a line"),
        pytest.param([[0, -50, 50], [0, 50, 50], [0, 0, 150]], id="edge-on"),
        pytest.param([[900, 0, 100], [990, 0, 100], [900, 90, 100]], id="off-screen"),
        pytest.param([[1e30, 0, 1e-9], [2e30, 0, 1e-9], [1e30, 9, 1e-9]], id="far off-screen"),
        pytest.param([[-50, -50, -100], [50, -50, -100], [0, 50, -100]], id="behind"),
        pytest.param([[-50, -50, 100], [50, -50, 100], [0, float("nan"), 100]], id="not a number"),
        pytest.param([[-50, -50, 100], [50, -50, 100], [0, float("inf"), 100]], id="infinite"),
    ],
)
def test_draws_nothing_and_has_zero_gradient(corners):
    vertices = torch.tensor([corners], dtype=torch.float32, requires_grad=True)
    depth = render_depth(vertices, TRIANGLE, INTRINSICS, SIZE)
    depth.sum().backward()
    assert not depth.any()
    assert not vertices.grad.any()


@pytest.mark.usefixtures("kernel")
def test_a_floor_that_passes_under_the_camera_is_drawn_in_front_of_it():
    floor = torch.tensor([[[-1e5, 50, -500], [1e5, 50, -500], [0, 50, 1e5]]])
    depth = render_depth(floor, TRIANGLE, INTRINSICS, SIZE)[0]
    assert not depth[:8].any()
    torch.testing.assert_close(depth[8:, 3], 50 * 22 / (torch.arange(8, 16) - 7.6))


def test_mixed_precision_does_not_reach_it():
    vertices, faces = random_mesh(2, nearest=80)
    with torch.autocast("cpu"):
        under_autocast = render_depth(vertices, faces, INTRINSICS, SIZE)
        assert render_depth(vertices.bfloat16(), faces, INTRINSICS, SIZE).dtype == torch.float32
    assert torch.equal(under_autocast, render_depth(vertices, faces, INTRINSICS, SIZE))


def test_refuses_faces_that_name_missing_vertices():
    with pytest.raises(ValueError, match="must index the 2 vertices"):
        render_depth(torch.ones(1, 2, 3), TRIANGLE, INTRINSICS, SIZE)


def test_the_pytorch3d_renderer_agrees_or_says_that_it_is_missing():
    arguments = (*random_mesh(3, nearest=80), INTRINSICS, SIZE)
    if find_spec("pytorch3d"):
        torch.testing.assert_close(render_depth(*arguments, "pytorch3d"), render_depth(*arguments), atol=0.01, rtol=0)
    else:
        with pytest.raises(InputError, match="needs that package"):
            render_depth(*arguments, "pytorch3d")


@pytest.mark.usefixtures("kernel")
@pytest.mark.parametrize("faces", [[[0, 1, 2], [0, 2, 3]], [[2, 1, 0], [3, 2, 0]]], ids=["front", "back"])
def test_rays_along_a_shared_edge_leave_no_crack(faces):
    square = torch.tensor([[[-1.0, -1, 8], [1, -1, 8], [1, 1, 8], [-1, 1, 8]]])
    assert (render_depth(square, torch.tensor(faces), torch.tensor([32.0, 32, 4, 4]), (9, 9)) == 8).all()
