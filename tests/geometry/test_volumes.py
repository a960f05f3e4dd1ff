import math

import pytest
import roma
import torch
from hypothesis import given, settings, strategies
from scipy.spatial import ConvexHull

from handlab.geometry.meshes import join_meshes
from handlab.geometry.rng import Rng
from handlab.geometry.volumes import shared_volumes
from tests.helpers import seeds


def hull(points):
    shell = ConvexHull(points)
    faces = torch.from_numpy(shell.simplices).long()
    a, b, c = points[faces].unbind(1)
    outward = (torch.linalg.cross(b - a, c - a) * torch.from_numpy(shell.equations[:, :3])).sum(1) > 0
    return points[None], torch.where(outward[:, None], faces, faces.flip(1))


def volumes(*solids, turn=None, pitch=1.0):
    vertices, faces = join_meshes(*solids)
    parts = torch.cat([torch.full((len(part),), number) for number, (_, part) in enumerate(solids)])
    return shared_volumes(vertices[0] if turn is None else vertices[0] @ turn + 700, faces, parts, pitch)


def cube(side, corner):
    return hull(torch.cartesian_prod(*[torch.tensor([0.0, side])] * 3) + torch.tensor(corner))


def test_boxes_on_the_grid_are_exact():
    found = volumes(cube(20, (0, 0, 0)), cube(20, (10, 5, 17.5)), cube(4, (1, 1, 1)), cube(5, (90, 0, 0)))
    expected = [[8000, 375, 64, 0], [375, 8000, 0, 0], [64, 0, 64, 0], [0, 0, 0, 125]]
    torch.testing.assert_close(found, torch.tensor(expected).float())


@settings(max_examples=8)
@given(seeds, strategies.floats(5, 39))
def test_two_turned_spheres_share_a_lens(seed, apart):
    rng, radius = Rng(seed), 20
    points = radius * torch.nn.functional.normalize(rng.normal(1, 12000, 3))
    turn = roma.rotvec_to_rotmat(rng.normal(2, 3))
    found = volumes(hull(points), hull(points + torch.tensor([apart, 0, 0])), turn=turn)
    lens = math.pi * (4 * radius + apart) * (2 * radius - apart) ** 2 / 12
    assert found[0, 1] == pytest.approx(lens, rel=0.015, abs=25)


def test_a_mirrored_mesh_and_a_huge_one():
    mirror = torch.diag(torch.tensor([-1.0, 1, 1]))
    assert volumes(cube(20, (0, 0, 0)), cube(20, (10, 10, 10)), turn=mirror)[0, 1] == pytest.approx(1000)
    assert volumes(cube(1e6, (0, 0, 0)))[0, 0] == pytest.approx(1e18, rel=0.01)
