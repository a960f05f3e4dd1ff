"""A copy of a network that only answers, and answers single crops about twice as fast on an x86 CPU."""

import platform
import re
from copy import deepcopy
from itertools import pairwise

import torch
from timm.layers import BatchNormAct2d
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from handlab.nn.freezing import Module, frozen


def can_be_packed(backbone: str) -> bool:
    """Others of timm's may pad, standardise or order their layers in ways of their own."""
    return re.fullmatch(r"(resnet\d+|vgg\d+|efficientnet_b\d|hrnet_w\d+(_small)?)(\..*)?", backbone) is not None


def packed(network: Module) -> Module:
    """Batch normalisation is folded into the convolution that is declared just before it.

    That is right for our networks, and for the backbones that `can_be_packed`.
    """
    network = frozen(deepcopy(network))
    has_onednn = torch.backends.mkldnn.is_available() and platform.machine().lower() in ("x86_64", "amd64")
    for parent in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, second.act if isinstance(second, BatchNormAct2d) else nn.Identity())
        for name, child in list(parent.named_children()):
            is_convolution = isinstance(child, nn.Conv2d | nn.ConvTranspose2d) and child.in_channels > 1
            if has_onednn and is_convolution and child.get_parameter("weight").is_cpu:
                setattr(parent, name, _PackedConvolution(child))  # type: ignore[arg-type]
    return network


class _PackedConvolution(nn.Module):
    """Keeps its weights in oneDNN's layout, as `torch.compile` would. Eager torch lays them out again at every call."""

    def __init__(self, layer: nn.Conv2d | nn.ConvTranspose2d) -> None:
        super().__init__()
        self.layer, self.geometry = layer, [layer.padding, layer.stride, layer.dilation, layer.groups]
        ops = torch.ops.mkldnn
        self.lay_out, self.convolve = ops._reorder_convolution_weight, ops._convolution_pointwise.default
        if isinstance(layer, nn.ConvTranspose2d):
            self.lay_out = ops._reorder_convolution_transpose_weight
            self.convolve = ops._convolution_transpose_pointwise.default
            self.geometry.insert(1, layer.output_padding)
        self._laid_out: dict[torch.Size, Tensor] = {}  # the best layout depends on the input's shape

    def forward(self, features: Tensor) -> Tensor:
        if (weight := self._laid_out.get(features.shape)) is None:
            weight = self._laid_out[features.shape] = self.lay_out(self.layer.weight, *self.geometry, features.shape)
        features = features.contiguous(memory_format=torch.channels_last)
        return self.convolve(features, weight, self.layer.bias, *self.geometry, "none", [], "")
