"""Attention over channels that keeps them last in memory. Gradients of two layouts take ten times as long to add."""

import torch
import torch.nn.functional as F
from timm.layers import SelectiveKernel
from torch import Tensor, nn

from handlab.errors import InputError


def channel_means(features: Tensor) -> Tensor:
    """(B, C, 1, 1). The gradient has the features' layout, where that of pooling always has the channels first."""
    if features.stride(1) != 1:
        return features.mean((2, 3), keepdim=True)
    return features.permute(0, 2, 3, 1).mean((1, 2))[..., None, None]


class ShuffleAttention(nn.Module):
    """Zhang and Yang (2021): half of each group's channels are gated by their mean, and half pixel by pixel."""

    def __init__(self, channels: int, groups: int = 8) -> None:
        super().__init__()
        if channels % (2 * groups):
            raise InputError(f"Shuffle attention cannot split {channels} channels into {groups} groups of two halves.")
        self.groups, half = groups, channels // (2 * groups)
        self.weight, self.bias = nn.Parameter(torch.zeros(2, half)), nn.Parameter(torch.ones(2, half))
        self.norm_weight, self.norm_bias = nn.Parameter(torch.ones(half)), nn.Parameter(torch.zeros(half))

    def forward(self, features: Tensor) -> Tensor:
        # Each channel's gate is one formula, in which either its mean or its pixels count for nothing.
        unused, (by_mean, by_pixel) = torch.zeros_like(self.norm_weight), self.weight
        halves = ((by_mean, unused), (unused, by_pixel * self.norm_weight), (unused, by_pixel * self.norm_bias))
        mean_weight, pixel_weight, shift = (torch.stack(pair).expand(self.groups, -1, -1) for pair in halves)
        settings = (part.reshape(-1, 1, 1) for part in (mean_weight, pixel_weight, shift + self.bias))
        gated = _gated(features, *settings)
        return F.native_channel_shuffle(gated, 2) if gated.is_mps else F.channel_shuffle(gated, 2)  # which MPS lacks


def _gated(features: Tensor, mean_weight: Tensor, pixel_weight: Tensor, bias: Tensor) -> Tensor:
    """x sigmoid(a mean + b (x - mean) / deviation + c)"""
    mean = channel_means(features)
    centred = features - mean
    slope = pixel_weight * (channel_means(centred * centred).to(bias.dtype) + 1e-5).rsqrt()
    shift = mean_weight * mean + bias
    return features * torch.addcmul(shift.to(features.dtype), centred, slope.to(features.dtype)).sigmoid()


class SelectiveKernelUnit(SelectiveKernel):
    """Li et al. (2019), with depthwise branches. It is timm's layer, but never stacks the branches' maps."""

    def __init__(self, channels: int, kernels: list[int]) -> None:
        super().__init__(
            channels, None, kernels, groups=channels, rd_channels=max(channels // 16, 32), split_input=False
        )

    def forward(self, x: Tensor) -> Tensor:
        branches = [path(x) for path in self.paths]
        shares = self.attn(torch.stack([channel_means(branch) for branch in branches], dim=1)).to(branches[0].dtype)
        first, *others = (branch * share for branch, share in zip(branches, shares.unbind(1), strict=True))
        return sum(others, first)
