import torch
from hypothesis import given, strategies

from handlab.codecs import OffsetCodec
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.synthesis.sampler import HandSampler, Synthesis
from tests.helpers import seeds

SAMPLER = HandSampler(HandModel(), Synthesis(poses=32), 64)


@given(seeds, strategies.sampled_from([16, 32, 64]))
def test_round_trip_is_far_within_a_cell(seed, size):
    crop, window, mesh = SAMPLER(2, Rng(seed))
    joints, codec = window.xyz_to_uvd(mesh.joints), OffsetCodec(size)
    assert (codec.decode(codec.encode(joints, crop), crop) - joints).abs().median() < 1e-4


def test_one_cell_by_hand():
    crop = torch.ones(1, 2, 2)
    crop[0, 0, 1] = 0.2  # the cell at u = 0.5, v = -0.5
    maps = OffsetCodec(2).encode(torch.tensor([[[0.5, -0.1, 0.2]]]), crop)
    torch.testing.assert_close(maps[0, :, 0, 1], torch.tensor([0, 1, 0, 0.5]))
    assert maps.count_nonzero() == 2


def test_an_empty_crop_decodes_to_finite_joints():
    assert OffsetCodec(8).decode(torch.randn(1, 84, 8, 8), torch.ones(1, 16, 16)).isfinite().all()
