"""A decoder's transposed convolutions as ordinary ones, which ONNX Runtime runs faster, and in eight bits."""

from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from handlab.nn.blocks import Decoder
from handlab.nn.freezing import Module


class _ShuffledConvolution(nn.Module):
    """For a 4 x 4 kernel of stride 2: one 2 x 2 kernel for each of a cell's four pixels."""

    def __init__(self, layer: Any, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation
        kernels = layer.weight.unflatten(3, (2, 2)).unflatten(2, (2, 2)).flip(2, 4).permute(3, 5, 1, 0, 2, 4)
        self.weight = nn.Parameter(kernels.flatten(0, 2).contiguous())
        self.bias = None if layer.bias is None else nn.Parameter(layer.bias.repeat(4))

    def forward(self, features: Tensor) -> Tensor:
        # With the channels last, as eight-bit convolutions have them, this shuffle moves whole runs of bytes.
        cells = self.activation(F.conv2d(features, self.weight, self.bias, padding=1)).permute(0, 2, 3, 1)
        pixels = (
            cells.unflatten(3, (2, -1))
            .transpose(2, 3)
            .reshape(cells.shape[0], 2 * cells.shape[1], 2 * cells.shape[2], -1)
        )
        return pixels[:, 1:-1, 1:-1].permute(0, 3, 1, 2)


class _FusedDecoder(nn.Sequential):
    """For one with no skips. Rectifying before the shuffle spends all eight bits on the values that are kept."""

    def __init__(self, decoder: Any) -> None:
        layers = zip(decoder.steps, decoder.norms, strict=True)
        super().__init__(
            *(_ShuffledConvolution(fuse_conv_bn_eval(*pair, transpose=True), nn.ReLU()) for pair in layers)
        )

    def forward(self, pyramid: list[Tensor]) -> Tensor:
        return super().forward(pyramid[-1])


@torch.no_grad()
def with_ordinary_convolutions(network: Module) -> Module:
    """A copy that gives the same answers."""
    network = deepcopy(network).eval()
    for name, module in list(network.named_modules()):
        if isinstance(module, Decoder) and module.skips:
            module.steps = nn.ModuleList(_ShuffledConvolution(step, nn.Identity()) for step in module.steps)
        elif isinstance(module, Decoder):
            network.set_submodule(name, _FusedDecoder(module))
    return network
