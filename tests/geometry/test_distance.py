import pytest
import torch
from hypothesis import given

from handlab.geometry import squared_distance_to_mesh
from handlab.geometry.rng import Rng
from handlab.ops.nearest_faces import nearest_faces, nearest_of_all_pairs
from tests.helpers import DEVICES, seeds

pytestmark = pytest.mark.usefixtures("kernel")


def to_every_face(points, vertices, faces):
    """(B, N, F) by the textbook route: the plane where the foot is inside, else the nearest edge."""
    p = points.double()[:, :, None]
    a, b, c = vertices.double()[:, None, faces].unbind(-2)
    normal = torch.linalg.cross(b - a, c - a)
    to_edges, inside = [], normal.norm(dim=-1) > 1e-9
    for start, end in ((a, b), (b, c), (c, a)):
        edge = end - start
        along = (((p - start) * edge).sum(-1) / edge.square().sum(-1).clamp_min(1e-30)).clamp(0, 1)
        to_edges.append((p - start - along[..., None] * edge).square().sum(-1))
        inside = inside & ((torch.linalg.cross(edge, p - start) * normal).sum(-1) >= 0)
    to_plane = ((p - a) * normal).sum(-1).square() / normal.square().sum(-1).clamp_min(1e-30)
    return torch.where(inside, to_plane, torch.stack(to_edges).amin(0))


def random_scene(seed):
    """Faces pick their corners with replacement, so many are segments or points."""
    rng = Rng(seed)
    return rng.normal(60, 2, 40, 3) + 700, rng.normal(40, 2, 25, 3) + 700, rng.integers(25, 90, 3)


@pytest.mark.parametrize("device", DEVICES)
def test_equals_pytorch3d(pytorch3d_oracle, device, kernel):
    if kernel == "triton":  # interpreting every pair of every hand takes minutes
        pytorch3d_oracle |= {name: pytorch3d_oracle[name][-3:] for name in ("points", "vertices", "squared_distance")}
    points, vertices, faces = (pytorch3d_oracle[name].to(device) for name in ("points", "vertices", "faces"))
    distances = squared_distance_to_mesh(points, vertices, faces).sqrt().cpu()
    assert (distances - pytorch3d_oracle["squared_distance"].sqrt()).abs().max() < 1e-4


@given(seeds)
def test_equals_brute_force(seed):
    scene = random_scene(seed)
    expected = to_every_face(*scene).amin(-1).sqrt().float()
    torch.testing.assert_close(squared_distance_to_mesh(*scene).sqrt(), expected, atol=2e-3, rtol=0)


@given(seeds)
def test_each_point_is_measured_against_its_own_part(seed):
    scene, rng = random_scene(seed), Rng(seed, 1)
    point_parts, part_faces = rng.integers(4, 2, 40) - 1, rng.chance(0.4, 3, 90)
    expected = to_every_face(*scene).masked_fill(~part_faces[point_parts], torch.inf).amin(-1) * (point_parts >= 0)
    found = squared_distance_to_mesh(*scene, point_parts, part_faces)
    torch.testing.assert_close(found.sqrt(), expected.sqrt().float(), atol=2e-3, rtol=0)


def test_the_plain_reference_finds_faces_as_near():
    (points, vertices, faces), rng = random_scene(0), Rng(1)
    parts, distances = (rng.integers(3, 2, 40), rng.chance(0.4, 3, 90)), to_every_face(points, vertices, faces)
    found = [search(points, vertices, faces, *parts)[..., None] for search in (nearest_faces, nearest_of_all_pairs)]
    torch.testing.assert_close(*(distances.gather(2, face).sqrt() for face in found), atol=2e-3, rtol=0)


def test_gradients_equal_those_through_brute_force():
    points, vertices, faces = random_scene(0)
    inputs = (points.double().requires_grad_(), vertices.double().requires_grad_())
    ours = torch.autograd.grad(squared_distance_to_mesh(*inputs, faces).sum(), inputs)
    expected = torch.autograd.grad(to_every_face(*inputs, faces).amin(-1).sum(), inputs)
    torch.testing.assert_close(ours, expected)


@pytest.mark.parametrize("corners", [[[1, 0, 0]] * 3, [[1, -2, 0], [1, 0.5, 0], [1, 3, 0]]], ids=["point", "line"])
def test_a_flat_face_counts_as_what_is_left_of_it(corners):
    vertices = torch.tensor([corners], dtype=torch.float32, requires_grad=True)
    distance = squared_distance_to_mesh(torch.tensor([[[4.0, 0, 4]]]), vertices, torch.tensor([[0, 1, 2]]))
    distance.sum().backward()
    assert distance.item() == pytest.approx(25)
    torch.testing.assert_close(vertices.grad.sum(1), torch.tensor([[-6.0, 0, -8]]))


def test_no_points_give_no_distances():
    _, vertices, faces = random_scene(0)
    assert squared_distance_to_mesh(torch.empty(2, 0, 3), vertices, faces).shape == (2, 0)


def test_a_diverged_mesh_gives_nan_and_no_crash():
    points, vertices, faces = random_scene(0)
    assert squared_distance_to_mesh(points, vertices * torch.nan, faces).isnan().all()


def test_refuses_a_part_that_does_not_exist():
    with pytest.raises(ValueError, match="row of part_faces"):
        squared_distance_to_mesh(*random_scene(0), torch.ones(2, 40, dtype=torch.int64))
