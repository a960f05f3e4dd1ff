import torch
from hypothesis import given, strategies

from handlab.geometry import CropWindow, back_project, project, render_depth
from handlab.geometry.crops import foreground
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from tests.helpers import seeds

SENSOR = torch.tensor([900.0, 890.0, 480.0, 360.0])
HAND = HandModel()


def random_window(seed, aimed):
    rng = Rng(seed)
    centres = rng.uniform(-130, 130, 2, 3) + torch.tensor([0, 0, 800])
    cubes, rolls = rng.uniform(220, 300, 2), rng.uniform(-4, 4, 2)
    return centres, CropWindow.around(centres, cubes, aimed, rolls, torch.tensor([False, True]))


@given(seeds)
def test_projection_round_trips(seed):
    points = Rng(seed).uniform(100, 900, 2, 5, 3)
    torch.testing.assert_close(back_project(project(points, SENSOR), SENSOR), points)


@given(seeds, strategies.booleans())
def test_unit_spaces_round_trip_and_match_the_crop_camera(seed, aimed):
    centres, window = random_window(seed, aimed)
    xyz = Rng(seed, 1).uniform(-1, 1, 2, 6, 3)
    close = {"atol": 1e-4, "rtol": 0}
    torch.testing.assert_close(window.sensor_to_xyz(centres[:, None]), torch.zeros(2, 1, 3), **close)
    torch.testing.assert_close(window.sensor_to_xyz(window.xyz_to_sensor(xyz)), xyz, **close)
    torch.testing.assert_close(window.uvd_to_xyz(window.xyz_to_uvd(xyz)), xyz, **close)
    pixels = project(window.xyz_to_camera(xyz), window.intrinsics(64))[..., :2]
    torch.testing.assert_close((pixels + 0.5) / 32 - 1, window.xyz_to_uvd(xyz)[..., :2], **close)


@given(seeds)
def test_an_aimed_camera_has_the_centre_on_its_axis(seed):
    assert random_window(seed, aimed=True)[1].centre_xyz_mm[:, :2].abs().max() < 1e-3


@given(seeds, strategies.booleans())
def test_cutting_a_frame_equals_rendering_the_crop(seed, aimed):
    centres, window = random_window(seed, aimed)
    mesh = HAND(Rng(seed, 2).normal(0.2, 2, 48) + torch.eye(48)[0] * 1.5)
    vertices = mesh.vertices - mesh.joints.mean(1, keepdim=True) + centres[:, None]
    cut = window.cut(render_depth(vertices, HAND.faces, SENSOR, (720, 960)), SENSOR, 64)
    in_crop = window.xyz_to_camera(window.sensor_to_xyz(vertices))
    direct = window.normalise(render_depth(in_crop, HAND.faces, window.intrinsics(64), (64, 64)))
    both = foreground(cut) & foreground(direct)
    assert both.sum() > 0.93 * (foreground(cut) | foreground(direct)).sum()
    assert (cut - direct)[both].abs().median() < 0.004


def test_near_depth_saturates_and_far_or_missing_depth_is_background():
    window = CropWindow.around(torch.tensor([[0.0, 0, 500]]), torch.tensor([200.0]))
    assert window.normalise(torch.tensor([[[100.0, 450, 900, 0]]])).flatten().tolist() == [-1, -0.5, 1, 1]
