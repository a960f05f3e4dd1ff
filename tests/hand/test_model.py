import numpy as np
import pytest
import roma
import torch
from hypothesis import given

from handlab.geometry.meshes import boundary_edges
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, open_hand, read_mano
from handlab.hand.model.spheres import PALM, HandSpheres
from handlab.skeletons import HAND21
from tests.helpers import seeds

HAND = HandModel()
MODES = [
    *(f"{pose}_{mean}" for pose in ("axisang45", "pca6", "pca45") for mean in ("flat", "mean")),
    *("axisang45_flat_trans", "pca6_mean_trans", "axisang45_flat_center9"),
]


@pytest.mark.parametrize("mode", MODES)
def test_equals_manopth(samples, mode):
    archive = np.load(samples / "oracles/manopth_expected.npz")
    oracle = {key.partition("__")[2]: torch.from_numpy(archive[key]) for key in archive if key.startswith(f"{mode}__")}
    hand = HandModel(
        read_mano(samples / "oracles/fake_mano_layout.pkl"),
        bool(oracle["use_pca"]),
        int(oracle["ncomps"]),
        bool(oracle["flat_hand_mean"]),
        None if oracle["center_idx"] < 0 else int(oracle["center_idx"]),
    )
    mesh = hand(oracle["pose"], oracle["betas"], 1000 * oracle["trans"])
    assert (mesh.vertices - oracle["verts_mm"]).abs().max() < 1e-3
    assert (mesh.joints - oracle["joints_mm"]).abs().max() < 1e-3


def test_joints_are_in_the_order_that_they_are_named():
    mesh = HAND(torch.zeros(1, 48))
    joints = dict(zip(HAND21.joints, mesh.joints[0], strict=True))
    torch.testing.assert_close(mesh.vertices[0], HAND.template, atol=1e-3, rtol=0)
    towards_thumb = [joints[f"{digit}_tip"][2] for digit in ("pinky", "ring", "middle", "index", "thumb")]
    assert towards_thumb == sorted(towards_thumb)
    assert all(joints[child][0] < joints[parent][0] for parent, child in HAND21.bones)


@given(seeds)
def test_the_first_three_numbers_turn_the_hand_rigidly_about_its_wrist(seed):
    pose, shape = Rng(seed).normal(0.5, 2, 48), Rng(seed, 1).normal(1, 2, 10)
    upright = HAND(pose * (torch.arange(48) >= 3), shape)
    wrist = upright.joints[:, :1]
    expected = (upright.vertices - wrist) @ roma.rotvec_to_rotmat(pose[:, :3]).mT + wrist
    torch.testing.assert_close(HAND(pose, shape).vertices, expected, atol=1e-3, rtol=0)


def test_the_flat_pose_has_a_finite_gradient():
    pose = torch.zeros(1, 48, requires_grad=True)
    HAND(pose).vertices.square().sum().backward()
    assert pose.grad.isfinite().all()
    assert pose.grad.any()


def test_an_open_wrist_is_capped():
    hand = open_hand()
    cap = hand.faces.flatten().bincount().argmax()
    opened = hand._replace(faces=hand.faces[(hand.faces != cap).all(1)])
    assert len(boundary_edges(opened.faces)) == 20
    assert len(boundary_edges(opened.closed().faces)) == 0
    assert HandModel(opened.closed())(torch.zeros(1, 48)).vertices.shape == (1, 801, 3)


def test_sphere_mask_has_the_pairs_of_the_papers_code():
    mask = HandSpheres(HAND).may_collide
    assert mask.sum() == 3408
    assert torch.equal(mask, mask.T)


def test_spheres_collide_when_fingers_cross_and_not_at_rest():
    spheres, pose = HandSpheres(HAND), torch.zeros(2, 16, 3)
    pose[1, 1, 1] = -0.5  # the index finger swings into the middle one
    mesh = HAND(pose.flatten(1))
    resting, crossed = spheres.overlaps(mesh.joints, spheres.radii(mesh)).amax((1, 2))
    assert resting < 1
    assert crossed > 8


def test_spheres_label_the_skin_with_the_bone_that_moves_it():
    spheres, mesh = HandSpheres(HAND), HAND(torch.zeros(1, 48))
    labels = spheres.label(mesh.vertices, mesh.joints, spheres.radii(mesh))[0]
    on_finger = labels != PALM
    assert spheres.bone_vertices[labels[on_finger], on_finger.nonzero()[:, 0]].float().mean() > 0.9
    assert set(labels.tolist()) == set(range(-1, 15))
