"""The stages of a convolutional pose machine (Wei et al., 2016), each of which corrects the one before."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from handlab.ops.deformable import DeformConv2d

Layer = Callable[[int, int], nn.Module]


def plain(kernel: int) -> Layer:
    return lambda inputs, outputs: nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)


def stack(layer: Layer, channels: Sequence[int], activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Layers from each number of channels to the next. With no normalisation, He's start keeps the signal alive."""
    layers = nn.Sequential(*(part for pair in pairwise(channels) for part in (layer(*pair), activation())))
    for module in layers.modules():
        if isinstance(module, nn.Conv2d | DeformConv2d) and module.weight.any():
            nn.init.kaiming_normal_(module.weight)
            nn.init.zeros_(module.get_parameter("bias"))
    return layers


def map_head(inputs: int, outputs: int) -> nn.Conv2d:
    """It starts near zero, as most of a heatmap is."""
    head = nn.Conv2d(inputs, outputs, 1)
    nn.init.normal_(head.weight, std=0.001)
    nn.init.zeros_(head.get_parameter("bias"))
    return head


def opening_stage(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return stack(plain(1), (inputs, hidden)).append(map_head(hidden, outputs))


def refining_stage(inputs: int, width: int, depth: int, outputs: int) -> nn.Sequential:
    return stack(plain(7), (inputs, *[width] * depth)).extend(opening_stage(width, width, outputs))


class Cascade(nn.ModuleList):
    """Every stage reads the features, and each after the first also reads the maps of the one before."""

    def forward(self, features: Tensor) -> Tensor:
        """(B, stages, K, S, S) maps."""
        maps: list[Tensor] = []
        for stage in self:
            maps.append(stage(torch.cat([features, maps[-1]], dim=1) if maps else features))
        return torch.stack(maps, dim=1)
