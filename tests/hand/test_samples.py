from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from handlab.geometry import squared_distance_to_mesh
from handlab.geometry.crops import foreground
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.model.spheres import HandSpheres
from handlab.hand.synthesis.poses import angles_to_rotations, sample_angles, sample_poses
from handlab.hand.synthesis.sampler import HandSampler, Synthesis

HAND = HandModel()
CLEAN = Synthesis(poses=64)


def render(synthesis, seed=0, aimed=False):
    return HandSampler(HAND, synthesis, 64, aimed)(16, Rng(seed))


def distances_to_labels_mm(sample):
    points = torch.stack(sample.window.crop_to_xyz(sample.crop), dim=-1).flatten(1, 2)
    distances = squared_distance_to_mesh(points, sample.mesh.vertices, HAND.faces).sqrt() * sample.window.unit_mm[:, 0]
    return distances[(foreground(sample.crop) & (sample.crop > -1)).flatten(1)]


def test_neighbouring_fingers_and_joints_move_together():
    flexion = sample_angles(4000, Rng(0))[:, 1:, :, 2]
    assert torch.corrcoef(flexion[:, 1:3, 0].T)[0, 1] > 0.4
    assert torch.corrcoef(flexion[:, 0, 1:].T)[0, 1] > 0.8
    assert -30 < flexion.min() < flexion.max() < 115


def test_the_prior_rejects_collisions_and_keeps_both_fists_and_open_hands():
    spheres, wrists = HandSpheres(HAND), torch.eye(3).expand(500, 1, 3, 3)
    radii = spheres.radii(HAND(torch.zeros(1, 48)))
    kept = HAND(F.pad(sample_poses(HAND, 500, Rng(0)).flatten(1), (3, 0))).joints
    raw = HAND.skin(torch.cat([wrists, angles_to_rotations(HAND, sample_angles(500, Rng(0)))], dim=1)).joints
    assert spheres.overlaps(kept, radii).max() < 4.5 < spheres.overlaps(raw, radii).max()
    reach = (kept[:, 8::4] - kept[:, :1]).norm(dim=-1).mean(1)
    assert (reach < 90).float().mean() > 0.05
    assert (reach > 160).float().mean() > 0.05


@pytest.mark.parametrize("aimed", [False, True])
def test_the_pixels_of_a_clean_sample_lie_on_its_labelled_mesh(aimed):
    assert distances_to_labels_mm(render(CLEAN, aimed=aimed)).max() < 0.01


def test_a_seed_fixes_the_sample():
    noisy = replace(CLEAN, noise=True, drop=1, forearm=1, backdrop=1)
    assert torch.equal(render(noisy).crop, render(noisy).crop)
    assert not torch.equal(render(noisy).crop, render(noisy, seed=1).crop)


def test_dropping_only_removes_pixels():
    clean, dropped = render(CLEAN).crop, render(replace(CLEAN, drop=1)).crop
    assert ((dropped == clean) | (dropped == 1)).all()
    assert 0.6 < foreground(dropped).sum() / foreground(clean).sum() < 0.97


@pytest.mark.parametrize("switch", ["forearm", "backdrop"])
def test_clutter_adds_surfaces_away_from_the_hand(switch):
    assert (distances_to_labels_mm(render(replace(CLEAN, **{switch: 1}))) > 20).float().mean() > 0.05


def test_noise_stays_near_the_hand():
    assert 0.2 < distances_to_labels_mm(render(replace(CLEAN, noise=True))).median() < 2


def test_without_views_the_palm_faces_the_camera():
    def share_facing(view):
        joints = HandSampler(HAND, replace(CLEAN, view=view), 8)(200, Rng(0)).mesh.joints
        palm_normal = torch.linalg.cross(joints[:, 5] - joints[:, 0], joints[:, 17] - joints[:, 0])
        return (palm_normal[:, 2] < 0).float().mean()

    assert share_facing(0) > 0.95
    assert 0.35 < share_facing(1) < 0.65
