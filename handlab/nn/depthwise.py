"""Depthwise convolutions whose gradient is quick on a CPU."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.nn.freezing import Module


def with_fast_depthwise(network: Module) -> Module:
    """The same network, with the same tensors. Only mixed precision on a CPU computes differently."""
    for name, layer in list(network.named_modules()):
        if type(layer) is nn.Conv2d and layer.groups == layer.in_channels > 1:
            network.set_submodule(name, _Depthwise(layer))
    return network


class _Depthwise(nn.Conv2d):
    """oneDNN takes up to ten times as long over the gradient in bfloat16, and again when the kernel is dilated."""

    def __init__(self, layer: nn.Conv2d) -> None:
        names = (
            "in_channels",
            "out_channels",
            "kernel_size",
            "stride",
            "padding",
            "dilation",
            "groups",
            "padding_mode",
        )
        super().__init__(**{name: getattr(layer, name) for name in names}, device="meta")
        self.weight, self.bias = layer.weight, layer.bias

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and torch.is_autocast_enabled("cpu")):
            return super().forward(input)
        gap, reach = self.dilation[0], self.kernel_size[0] // 2
        keeps_its_size = self.stride == (1, 1) and self.padding == (gap * reach,) * 2 and self.padding_mode == "zeros"
        is_square = self.dilation == (gap, gap) and self.kernel_size == (2 * reach + 1,) * 2
        with torch.autocast("cpu", enabled=False):
            if gap == 1 or not (keeps_its_size and is_square):
                return super().forward(input.float()).to(input.dtype)
            grids = F.conv2d(_unweave(input, gap).float(), self.weight, self.bias, 1, reach, 1, self.groups)
            return _weave(grids.to(input.dtype), gap, input.shape)


def _unweave(features: Tensor, gap: int) -> Tensor:
    """A dilated kernel only ever meets pixels that are `gap` apart, so each such grid is a picture of its own."""
    _, channels, height, width = features.shape
    pixels = F.pad(features.permute(0, 2, 3, 1), (0, 0, 0, -width % gap, 0, -height % gap))
    grids = pixels.unflatten(2, (-1, gap)).unflatten(1, (-1, gap)).permute(0, 2, 4, 1, 3, 5)
    return grids.reshape(-1, *grids.shape[3:5], channels).permute(0, 3, 1, 2)


def _weave(grids: Tensor, gap: int, shape: torch.Size) -> Tensor:
    count, _, height, width = shape
    pixels = grids.permute(0, 2, 3, 1).unflatten(0, (count, gap, gap)).permute(0, 3, 1, 4, 2, 5)
    return pixels.flatten(3, 4).flatten(1, 2)[:, :height, :width].contiguous().permute(0, 3, 1, 2)
