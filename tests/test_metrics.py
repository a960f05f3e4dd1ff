import pytest
import torch
from hypothesis import given

from handlab.geometry import render_depth
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.metrics import AJE, CAJE, SuccessRate, mesh_fit
from tests.helpers import seeds

ERRORS = torch.tensor([[10.0, 20], [5, 45], [30, 90]])
PREDICTED, TRUTH = ERRORS[..., None] * torch.tensor([0, 0, 1.0]), torch.zeros(3, 2, 3)


def test_aje():
    assert AJE()(PREDICTED, TRUTH) == pytest.approx(200 / 6)
    assert AJE(per_joint=True)(PREDICTED, TRUTH).tolist() == pytest.approx([15, 155 / 3])


@pytest.mark.parametrize(
    ("kind", "sixths"), [("max_frame", [2, 2, 4]), ("mean_frame", [2, 4, 6]), ("joint", [3, 4, 5])]
)
def test_success_includes_the_threshold(kind, sixths):
    assert SuccessRate(kind=kind)(PREDICTED, TRUTH).tolist() == pytest.approx([100 * n / 6 for n in sixths])


def test_caje_weighs_views_and_not_frames_equally():
    assert CAJE()(PREDICTED, TRUTH, torch.tensor([0, 0, 2])) == pytest.approx((20 + 60) / 2)


@given(seeds)
def test_repeated_and_reordered_samples_change_nothing(seed):
    padded = torch.cat([Rng(seed).integers(3, 4), torch.tensor([2, 0, 1])])
    metric = AJE()
    for sample in padded.split(2):
        metric.update(PREDICTED[sample], TRUTH[sample], sample)
    assert metric.compute() == pytest.approx(200 / 6)


def test_what_cannot_be_scored_raises():
    with pytest.raises(ValueError, match="not finite"):
        AJE()(PREDICTED * torch.nan, TRUTH)
    with pytest.raises(ValueError, match="one shape"):
        AJE()(PREDICTED[:, :1], TRUTH)


def test_fit_sees_a_displaced_mesh_and_overlap_a_swollen_one():
    hand, intrinsics, centre = HandModel(), torch.tensor([500.0, 500, 160, 120]), torch.tensor([0.0, 0, 700])
    local = hand(torch.eye(48)[:1] * 1.57).vertices
    local = local - local.mean(1, keepdim=True)
    depth = render_depth(local + centre, hand.faces, intrinsics, (240, 320)).expand(3, -1, -1)
    meshes = torch.cat([local, local + torch.tensor([0, 0, 12]), local * torch.tensor([1.3, 1.3, 1])]) + centre
    distance_mm, overlap = mesh_fit(meshes, hand.faces, depth, intrinsics, centre.expand(3, 3))
    assert distance_mm[0] < 0.5 < 6 < distance_mm[1]
    assert overlap[2] < 0.7 < 0.95 < overlap[0]
