from pathlib import Path

import numpy as np
import pytest
import roma
import torch
from hypothesis import given, settings

from handlab.errors import InputError
from handlab.geometry import back_project, depth_to_points, render_depth
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, read_mano
from handlab.hand.fitting.depth import DepthFitting
from handlab.hand.fitting.joints import fit_joints
from handlab.hand.fitting.solver import HandSolver, HandState
from handlab.hand.synthesis.banks import PoseBank, read_bank, write_bank
from handlab.hand.synthesis.poses import sample_poses
from handlab.hand.synthesis.sampler import PALM_TO_CAMERA, HandSampler, Synthesis
from handlab.skeletons import HAND21, ICVL16, MSRA21, NYU36
from tests.helpers import DEVICES, seeds

HAND = HandModel()


def random_state(rng, count=1):
    fingers = roma.rotvec_to_rotmat(sample_poses(HAND, count, rng))
    wrists = roma.rotvec_to_rotmat(rng.normal(0.3, count, 3)) @ torch.tensor(PALM_TO_CAMERA)
    place = torch.tensor([0, 80, 600]) + rng.normal(20, count, 3)
    return HandState(
        place, rng.uniform(0.8, 1.2, count), wrists, HandSolver(HAND).angles(fingers), rng.normal(1, count, 10)
    )


@settings(max_examples=5)
@given(seeds)
def test_a_skeletal_hand_has_the_same_joints(seed):
    pose, shape = Rng(seed).normal(0.6, 3, 48), Rng(seed).normal(1, 3, 10)
    torch.testing.assert_close(HAND.skeletal()(pose, shape).joints, HAND(pose, shape).joints, atol=1e-3, rtol=0)


@settings(max_examples=5)
@given(seeds)
def test_the_derivatives_predict_a_small_step(seed):
    rng, solver = Rng(seed), HandSolver(HAND)
    state, change = random_state(rng), rng.normal(0.002, 1, 62)
    shift, growth, turn, bend, reshape = change.split([3, 1, 3, 45, 10], dim=1)
    moved = HandState(
        state.translation_mm + shift,
        state.scale * growth[0].exp(),
        roma.rotvec_to_rotmat(turn) @ state.wrist,
        state.angles + bend.view(1, 15, 3),
        state.shape + reshape,
    )
    linear = solver.linearise(state, solver.shape_response(state))
    actual = solver.mesh(moved).joints - linear.mesh.joints
    assert (linear.joints @ change[0] - actual).norm() < 0.03 * actual.norm()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("skeleton", [HAND21, MSRA21, ICVL16, NYU36], ids=lambda skeleton: skeleton.name)
def test_joints_of_the_same_model_are_met_within_a_millimetre(skeleton, device):
    rng = Rng(1)
    pose = torch.cat([rng.normal(2, 64, 3), sample_poses(HAND, 64, rng).flatten(1)], dim=1)
    joints = HAND(pose, rng.normal(1.25, 64, 10), rng.normal(300, 64, 3)).joints * rng.uniform(0.8, 1.2, 64, 1, 1)
    labels = torch.from_numpy(skeleton.from_hand21()) @ joints
    fit = fit_joints(HandModel().to(device), labels.to(device), skeleton)
    assert fit.error_mm.mean() < 1
    assert roma.rotvec_geodesic_distance(fit.wrists.cpu(), pose[:, :3]).rad2deg().mean() < 8
    assert roma.rotvec_geodesic_distance(fit.fingers.cpu(), pose[:, 3:].view(64, 15, 3)).rad2deg().mean() < 12


def test_real_nyu_labels(samples):
    folder = samples / "data/depth/nyu/labels36"
    uvd = np.stack([np.loadtxt(folder / f"joint_1_{axis}.csv", delimiter=",")[::64] for axis in "uvd"], axis=-1)
    joints = back_project(torch.from_numpy(uvd).float(), torch.tensor([588.03, 587.07, 320, 240]))
    assert fit_joints(HAND, joints, NYU36).error_mm.mean() < 7


def test_depth_draws_a_misplaced_hand_back():
    solver, intrinsics, rng, gains = HandSolver(HAND), torch.tensor([300.0, 300, 100, 100]), Rng(0), []
    for _ in range(4):
        true = random_state(rng)
        mesh = solver.mesh(true)
        depth = render_depth(mesh.vertices, HAND.faces, intrinsics, (200, 200))
        start = true._replace(translation_mm=true.translation_mm + 3, angles=true.angles + rng.normal(0.04, 1, 15, 3))
        joints = solver.mesh(start).joints
        fitted = DepthFitting()(solver, start, joints[0], depth_to_points(depth, intrinsics)[depth > 0])
        gains.append(
            (solver.mesh(fitted).joints - mesh.joints).norm(dim=-1).mean() / (joints - mesh.joints).norm(dim=-1).mean()
        )
    assert max(gains) < 0.85  # the joints hold it back, since they are usually the better evidence


def test_hands_are_rendered_in_a_banks_poses_and_views():
    bank = PoseBank(sample_poses(HAND, 1, Rng(3)), torch.tensor([[0.3, 2.0, -1]]), "one pose")
    write_bank(Path("bank.safetensors"), bank, HAND)
    synthesis = Synthesis(bank="bank.safetensors", view=0, shape_deviation=0)
    _, window, mesh = HandSampler(HAND, synthesis, 16)(4, Rng(0))
    joints, expected = (
        window.xyz_to_sensor(mesh.joints),
        HAND(torch.cat([bank.wrists, bank.fingers.flatten(1)], 1)).joints,
    )
    assert ((joints - joints[:, :1]) - (expected - expected[:, :1])).norm(dim=-1).mean() < 3


def test_a_bank_serves_only_its_own_hand_model(samples):
    path = samples / "oracles/fake_mano_layout.pkl"
    mano = HandModel(read_mano(path).closed())
    assert read_bank(path, mano).fingers.shape[1:] == (15, 3)
    with pytest.raises(InputError, match=r"another hand model.*--mano"):
        read_bank(path, HAND)
    write_bank(Path("bank.safetensors"), PoseBank(torch.zeros(1, 15, 3)), HAND)
    with pytest.raises(InputError, match="another hand model"):
        read_bank(Path("bank.safetensors"), mano)


def test_other_files_are_not_banks(tiny_weights):
    with pytest.raises(InputError, match="not a whole pose bank"):
        read_bank(tiny_weights, HAND)
