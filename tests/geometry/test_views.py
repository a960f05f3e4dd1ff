import cv2
import numpy as np
import pytest
import roma
import torch
from hypothesis import given

from datamodules.multiview.humaneva_files import read_calibration
from datamodules.simulate.body import camera_facing
from handlab import geometry
from handlab.errors import DegenerateError
from handlab.geometry.lenses import rays_to
from handlab.geometry.trifocal import homogeneous
from handlab.methods.tripose.lifting import Lifting
from handlab.methods.tripose.scale import ADULT_BONES_MM, bones_of
from tests.helpers import seeds

LENS = torch.tensor([765, 760, 300, 232, -0.29, 0.1, -0.002, 0.001, 0.02]).double()
UNAVERAGED = [0, 2, 4, 5, 7, 8, 10, 11, 13, 14]  # the 2D truth of the others is the mean of two projections


def scene(seed, count=40):
    rng = np.random.default_rng(seed)
    bearings = rng.uniform(0, 6.3) + np.array([0, 1.5, 3.5]) + rng.uniform(-0.4, 0.4, 3)
    places = np.column_stack([4000 * np.cos(bearings), 4000 * np.sin(bearings), rng.uniform(-500, 1500, 3)])
    cameras = torch.tensor(np.array([camera_facing(place, rng.normal(0, 200, 3)) for place in places]))
    points = torch.tensor(rng.uniform(-900, 900, (count, 3)))
    return cameras, points, rays_to(geometry.to_cameras(points, cameras))


def same_tensor(first, second):
    return min((first - second).abs().max(), (first + second).abs().max()) < 1e-6


def aligned_error(points, true):
    rotation, shift, scale = roma.rigid_points_registration(points, true, compute_scaling=True)
    return (scale * points @ rotation.T + shift - true).norm(dim=1).mean()


@given(seeds)
def test_distortion_is_opencvs_and_can_be_undone(seed):
    rays = scene(seed)[2][:, 0]
    matrix = np.array([[LENS[0], 0, LENS[2]], [0, LENS[1], LENS[3]], [0, 0, 1]])
    theirs, _ = cv2.projectPoints(homogeneous(rays).numpy(), np.zeros(3), np.zeros(3), matrix, LENS[4:].numpy())
    torch.testing.assert_close(geometry.distort(rays, LENS), torch.tensor(theirs[:, 0]))
    torch.testing.assert_close(geometry.undistort(torch.tensor(theirs[:, 0]), LENS), rays)


@given(seeds)
def test_triangulation_is_the_weighted_least_squares_point(seed):
    cameras, points, rays = scene(seed)
    torch.testing.assert_close(geometry.triangulate(rays, cameras)[0], points)
    noisy, weights = rays + 0.004 * torch.randn_like(rays), 0.3 + torch.rand(40, 3).double()
    rows = (weights[..., None, None] * (noisy[..., None] * cameras[:, 2:] - cameras[:, :2])).flatten(1, 2)
    reference = torch.linalg.lstsq(rows[..., :3], -rows[..., 3:], driver="gelsd").solution[..., 0]
    torch.testing.assert_close(geometry.triangulate(noisy, cameras, weights)[0], reference, atol=1e-5, rtol=0)


def test_a_point_that_cannot_be_triangulated_is_masked():
    cameras, points, rays = scene(0, 6)
    centres, weights = -(cameras[..., :3].mT @ cameras[..., 3:])[..., 0], torch.ones(6, 3)
    rays[0, 1], weights[1, 1:], weights[2], weights[3, 2] = torch.nan, 0, 0, 0
    rays[3:5] = rays_to(geometry.to_cameras(torch.stack([centres[:2].mean(0), 2 * centres[0]]), cameras))
    found, is_valid = geometry.triangulate(rays, cameras, weights)
    assert is_valid.tolist() == [True, False, False, False, False, True]
    torch.testing.assert_close(found, points * is_valid[:, None])


@given(seeds)
def test_seven_points_give_the_cameras_tensor_and_all_that_follows_from_it(seed):
    cameras, points, rays = scene(seed)
    tensor = geometry.trifocal_from_points(rays[:7])
    assert same_tensor(tensor, geometry.trifocal_from_cameras(cameras))
    assert same_tensor(tensor, geometry.trifocal_from_cameras(geometry.cameras_from_trifocal(tensor)))
    torch.testing.assert_close(
        geometry.transfer_points(tensor, rays[:, 0], rays[:, 1])[0], rays[:, 2], atol=1e-5, rtol=0
    )
    lines = homogeneous(rays[:, 0]) @ geometry.fundamental_matrices(tensor).mT
    assert ((lines * homogeneous(rays[:, 1:]).transpose(0, 1)).sum(2) / lines.norm(dim=2)).abs().max() < 1e-6
    assert aligned_error(geometry.triangulate(rays, geometry.metric_cameras(tensor, rays))[0], points) < 0.01


def test_cameras_in_a_row_have_a_tensor_too():
    cameras = torch.eye(3, 4).double().repeat(3, 1, 1)
    cameras[:, 0, 3] = torch.tensor([0, -500, 400])
    rays = rays_to(geometry.to_cameras(scene(0)[1] + torch.tensor([0, 0, 4000]), cameras))
    assert geometry.transfer_errors(geometry.trifocal_from_cameras(cameras), rays).max() < 1e-9


def test_ransac_finds_the_wrong_triples():
    cameras, _, rays = scene(1, 200)
    rays[:60, 1] += 0.1 + 0.1 * torch.rand(60, 2)
    tensor, agreeing = geometry.robust_trifocal(rays, 0.002)
    assert agreeing.tolist() == [False] * 60 + [True] * 140
    assert same_tensor(tensor, geometry.trifocal_from_cameras(cameras))


def test_degenerate_input_is_named_or_masked():
    cameras, points, rays = scene(2, 100)
    flat = rays_to(geometry.to_cameras(points * torch.tensor([1, 1, 0]), cameras))
    for triples, cause in ((rays[:6], "at least 7"), (rays / 0, "finite"), (flat, "plane"), (0 * rays, "plane")):
        for fit in (geometry.trifocal_from_points, lambda triples: geometry.robust_trifocal(triples, 0.01)):
            with pytest.raises(DegenerateError, match=cause):
                fit(triples)
    with pytest.raises(DegenerateError, match="agree on one geometry"):
        geometry.robust_trifocal(torch.rand(100, 3, 2), 0.002)
    with pytest.raises(DegenerateError, match="different places"):
        geometry.trifocal_from_cameras(cameras[[0, 1, 1]])
    between = -(cameras[:2, :, :3].mT @ cameras[:2, :, 3:]).mean(0).T
    on_baseline, tensor = rays_to(geometry.to_cameras(between, cameras)), geometry.trifocal_from_cameras(cameras)
    found, is_known = geometry.transfer_points(tensor, on_baseline[:, 0], on_baseline[:, 1])
    assert (found.tolist(), is_known.tolist()) == ([[0, 0]], [False])


@pytest.fixture(params=["S1", "S2", "S3"])
def real(samples, request):
    """A subject's real poses (N, 15, 3), their real pixels (N, 15, 3, 2), and the lenses and cameras."""
    folder, subject = samples / "data/rgb/humaneva", request.param
    poses, pixels = (np.load(folder / f"videopose3d_flat/poses_{name}.npz") for name in ("3d", "2d_gt"))
    chunks = [name for name in poses if f"/{subject}/" in name]
    calibrations = [
        read_calibration(folder / f"recovered_calibration/{subject}/Calibration_Data/C{n}.cal") for n in (1, 2, 3)
    ]
    arrays = (
        1000 * np.concatenate([poses[name] for name in chunks]).astype(float),
        np.concatenate([pixels[name] for name in chunks], axis=1).transpose(1, 2, 0, 3),
        *map(np.array, zip(*calibrations, strict=True)),
    )
    return [torch.tensor(array).double() for array in arrays]


def test_real_poses_project_to_their_pixels_and_come_back(real):
    poses, pixels, lenses, cameras = real
    projected = geometry.distort(rays_to(geometry.to_cameras(poses, cameras)), lenses)
    assert (projected - pixels)[:, UNAVERAGED].abs().max() < 0.002
    found, is_valid = geometry.triangulate(geometry.undistort(pixels, lenses), cameras)
    assert is_valid.all()
    assert (found - poses)[:, UNAVERAGED].norm(dim=-1).max() < 0.1
    assert bones_of(poses).norm(dim=2).sum(1).median() == pytest.approx(ADULT_BONES_MM, rel=0.15)


def test_estimated_cameras_come_close_to_known_ones_on_real_poses(real):
    poses, pixels, lenses, cameras = real
    noisy, sure = pixels + 2 * torch.randn_like(pixels), torch.ones(pixels.shape[:3])
    known, estimated = Lifting()(noisy, sure, lenses, cameras), Lifting("estimated")(noisy, sure, lenses, 0 * cameras)
    errors = [aligned_error(found.joints_xyz_mm.flatten(0, 1), poses.flatten(0, 1)) for found in (known, estimated)]
    assert errors[1] < 1.1 * errors[0]


@pytest.mark.parametrize("source", ["known", "estimated"])
def test_gross_errors_are_rejected_and_good_joints_kept_on_real_poses(real, source):
    _, pixels, lenses, cameras = real
    is_wrong, turn = torch.rand(pixels.shape[:3]) < 0.1, 7 * torch.rand(pixels.shape[:3])
    gross = (30 + 120 * torch.rand_like(turn))[..., None] * torch.stack([turn.cos(), turn.sin()], dim=-1)
    detected = pixels + 2 * torch.randn_like(pixels) + gross * is_wrong[..., None]
    kept, is_bad = Lifting(source)(detected, torch.ones_like(turn), lenses, cameras).kept, is_wrong.any(2)
    assert kept[is_bad].double().mean() < 0.05
    assert kept[~is_bad].double().mean() > 0.95
