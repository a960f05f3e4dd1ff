from dataclasses import replace

import pytest
import torch

from handlab.geometry.crops import foreground
from handlab.geometry.rng import Rng
from handlab.hand import HandMesh
from handlab.hand.model.spheres import HandSpheres
from handlab.hand.synthesis.sampler import HandSampler, Synthesis
from handlab.methods.dsf import losses
from handlab.methods.dsf.network import DSFNetwork, Estimate
from handlab.methods.dsf.parameter_heads import FittedHand
from handlab.methods.dsf.self_supervision import RealLosses, SelfSupervision
from handlab.skeletons import HAND21
from tests.helpers import TINY

NETWORK = DSFNetwork(TINY)
SPHERES = HandSpheres(NETWORK.hand)
SYNTHESIS = Synthesis(poses=32, view=0, scale=0)
CROP, WINDOW, TRUTH = HandSampler(NETWORK.hand, SYNTHESIS, 64)(6, Rng(0))


def estimate(mesh=TRUTH, joints=TRUTH.joints, window=WINDOW):
    return Estimate(
        torch.zeros(6, 84, 16, 16),
        window.xyz_to_uvd(joints),
        FittedHand(mesh, None, torch.zeros(6, 10), torch.ones(6)),
        None,
    )


def moved(offset):
    return HandMesh(*(points + offset for points in TRUTH))


def real_terms(*estimates, crop=CROP, window=WINDOW, **settings):
    real = RealLosses(NETWORK, SPHERES, SelfSupervision(points=512, **settings), losses.SupervisedWeights())
    return real(list(estimates), crop, window, Rng(0))


def test_a_hundred_hubers_are_smooth_l1_with_a_small_beta():
    errors, zeros = torch.linspace(-0.05, 0.05, 11), torch.zeros(11)
    torch.testing.assert_close(
        100 * losses.huber(errors, zeros), torch.nn.functional.smooth_l1_loss(errors, zeros, beta=0.01)
    )


def test_the_true_hand_costs_nothing_and_is_accepted():
    terms, accepted = real_terms(estimate())
    assert max(terms[name] for name in ("m2d", "d2m", "p2m", "m2p")) < 1e-5
    assert terms["pd2m"] < 2e-4
    assert accepted > 0.95


def test_a_displaced_hand_is_pulled_back_and_teaches_nothing():
    for name in ("m2d", "d2m", "pd2m", "p2m"):
        offset = torch.tensor([0, 0, 0.1], requires_grad=True)
        terms, accepted = real_terms(estimate(moved(offset)))
        assert torch.autograd.grad(terms[name], offset)[0][2] > 0, name
    assert accepted == 0
    assert terms["m2p"] == 0


def test_each_branch_teaches_the_other_without_moving_itself():
    model_offset, pixel_offset = torch.zeros(3, requires_grad=True), torch.full((3,), 0.02, requires_grad=True)
    terms, _ = real_terms(estimate(moved(model_offset), TRUTH.joints + pixel_offset))
    for name, expected in (("p2m", [True, False]), ("m2p", [False, True])):
        gradients = torch.autograd.grad(terms[name], [model_offset, pixel_offset], retain_graph=True, allow_unused=True)
        assert [gradient is not None for gradient in gradients] == expected


def test_part_awareness_catches_swapped_fingers_that_d2m_cannot():
    swapped = TRUTH.joints[:, [*range(5), *range(17, 21), *range(9, 17), *range(5, 9)]]
    real = RealLosses(NETWORK, SPHERES, SelfSupervision(points=512), losses.SupervisedWeights())
    radii = losses.sphere_radii_mm(SPHERES, TRUTH, WINDOW)
    evidence = real.gather_evidence(estimate(joints=swapped), radii, CROP, WINDOW, Rng(0))
    misfit = real.misfit(TRUTH, evidence, WINDOW)
    accepted = dict(zip(HAND21.joints, real.accepted_joints(misfit, evidence).float().mean(0), strict=True))
    assert misfit.d2m.max() < 1e-6
    assert accepted["index_pip"] < 0.4 < 0.8 < accepted["thumb_ip"]
    assert accepted["wrist"] == 1


def test_most_of_the_forearm_is_removed_before_fitting():
    crop, window, mesh = HandSampler(NETWORK.hand, replace(SYNTHESIS, forearm=1), 64)(6, Rng(0))
    real = RealLosses(NETWORK, SPHERES, SelfSupervision(), losses.SupervisedWeights())
    radii = losses.sphere_radii_mm(SPHERES, mesh, window)
    kept = foreground(real.gather_evidence(estimate(mesh, mesh.joints, window), radii, crop, window, Rng(0)).crop)
    hand = foreground(NETWORK.render(mesh.vertices, window, 64))
    assert (kept & hand).sum() > 0.95 * hand.sum()
    assert (kept & ~hand).sum() < 0.35 * (foreground(crop) & ~hand).sum()


def test_an_empty_crop_gives_no_fitting_loss_and_no_teaching():
    terms, accepted = real_terms(estimate(), crop=torch.ones_like(CROP))
    assert [terms[name] for name in ("m2d", "d2m", "pd2m", "m2p")] == [0] * 4
    assert accepted == 0


def test_vertices_are_farther_than_triangles():
    to_vertices = real_terms(estimate(), distance_to="vertex")[0]["d2m"]
    assert 2 < 125 * to_vertices.sqrt() < 6


@pytest.mark.parametrize("name", ["p2m", "m2d", "d2m", "pd2m", "m2p", "collision"])
def test_each_term_has_a_switch(name):
    assert real_terms(estimate())[0].keys() - real_terms(estimate(), **{name: 0})[0].keys() == {name}


def test_the_second_stage_teaches_the_first():
    student_offset, teacher_offset = torch.full((3,), 0.05, requires_grad=True), torch.zeros(3, requires_grad=True)
    terms, _ = real_terms(estimate(moved(student_offset)), estimate(moved(teacher_offset)))
    student, teacher = torch.autograd.grad(terms["distil_mesh"], [student_offset, teacher_offset], allow_unused=True)
    assert (student > 0).all()
    assert teacher is None


def test_the_collision_gate_ignores_the_deepest_overlaps():
    radii, crushed = losses.sphere_radii_mm(SPHERES, TRUTH, WINDOW), TRUTH.joints * 0.05
    assert losses.collision(SPHERES, crushed, radii, WINDOW, gate=0.1) == 0
    assert losses.collision(SPHERES, crushed, radii, WINDOW, gate=None) > 1


def test_the_outline_term_shrinks_a_swollen_mesh_and_spares_the_true_one():
    growth = torch.tensor(1.3, requires_grad=True)
    swollen = real_terms(estimate(TRUTH._replace(vertices=TRUTH.vertices * growth)), outline=1)[0]["outline"]
    assert torch.autograd.grad(swollen, growth)[0] > 0
    assert real_terms(estimate(), outline=1)[0]["outline"] < 0.1 * swollen
    assert real_terms(estimate(), crop=torch.ones_like(CROP), outline=1)[0]["outline"] == 0
