from copy import deepcopy

import torch
from torch import nn

from handlab.methods.optimisation import Optimisation


def test_muon_takes_the_same_steps_in_float32_as_timms_does_in_bfloat16():
    start = nn.Sequential(nn.Conv2d(1, 8, 3), nn.Conv2d(8, 16, 3), nn.Conv2d(16, 16, 3, groups=16), nn.Conv2d(16, 2, 1))
    gradients = [[torch.randn_like(weight) for weight in start.parameters()] for _ in range(3)]
    moves, states = [], []
    for has_bfloat16 in (False, True):
        weights = list(deepcopy(start).parameters())
        optimiser = Optimisation(0.01, 0.5, "muon").build(weights, 100, has_bfloat16)["optimizer"]
        for step in gradients:
            for weight, gradient in zip(weights, step, strict=True):
                weight.grad = gradient.clone()
            optimiser.step()
        moves.append([weight - first for weight, first in zip(weights, start.parameters(), strict=True)])
        states.append([sorted(optimiser.state[weight]) for weight in weights])
    assert states[0] == states[1]  # so that a checkpoint resumes in either precision
    for ours, timms in zip(*moves, strict=True):
        assert (ours - timms).norm() < 0.05 * timms.norm()
