from dataclasses import replace

import pytest
import torch

from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.hand.synthesis.sampler import HandSampler, Synthesis
from handlab.methods.dsf.network import Architecture, DSFNetwork
from tests.helpers import TINY


def run(network):
    crop, window, _ = HandSampler(network.hand, Synthesis(poses=8), network.architecture.crop_size)(2, Rng(0))
    return network(crop, window)


@pytest.mark.parametrize(("stages", "millions"), [(1, 15.42), (2, 32.09)])
def test_the_papers_size_has_the_papers_parameters(stages, millions):
    network = DSFNetwork(Architecture(stages=stages))
    assert sum(p.numel() for p in network.parameters()) / 1e6 == pytest.approx(millions, abs=0.005)


@pytest.mark.parametrize(
    "variant", [{}, {"guided": True, "skips": True, "stem_pool": False}, {"stages": 2, "remap": False}]
)
def test_outputs_stay_float32_under_mixed_precision(variant):
    with torch.autocast("cpu"):
        estimate = run(DSFNetwork(replace(TINY, **variant)))[-1]
    outputs = (estimate.maps, estimate.joints_uvd, *estimate.hand.mesh)
    assert [tuple(output.shape) for output in outputs] == [(2, 84, 16, 16), (2, 21, 3), (2, 800, 3), (2, 21, 3)]
    assert all(output.dtype == torch.float32 and output.isfinite().all() for output in outputs)


@pytest.mark.parametrize("remap", [True, False])
def test_refinement_reaches_the_first_hand_model_only_through_its_maps(remap):
    network = DSFNetwork(replace(TINY, stages=2, remap=remap))
    run(network)[-1].maps.square().sum().backward()
    gradient = network.stages[0].parameter_head.output.weight.grad
    assert (gradient is not None and bool(gradient.any())) == remap


def test_impossible_sizes_are_refused():
    with pytest.raises(InputError, match="multiple of 16"):
        Architecture(crop_size=100)
