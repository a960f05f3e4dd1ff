"""Batch normalisation over the whole of a batch that several devices share."""

import torch
import torch.nn.functional as F
from timm.layers import BatchNormAct2d
from torch import Tensor, nn

from handlab.distributed import summed_over_devices

BatchNorm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d


class SynchronisedBatchNorm(nn.BatchNorm2d):
    """Takes over a layer's tensors, for inputs of any rank. torch's runs on no CPU, and drops timm's activation."""

    def __init__(self, layer: BatchNorm) -> None:
        super().__init__(layer.num_features, layer.eps, layer.momentum, layer.affine, layer.track_running_stats)
        for name, tensor in (*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)):
            setattr(self, name, tensor)
        self.drop: nn.Module = layer.drop if isinstance(layer, BatchNormAct2d) else nn.Identity()
        self.act: nn.Module = layer.act if isinstance(layer, BatchNormAct2d) else nn.Identity()
        self.train(layer.training)

    def forward(self, input: Tensor) -> Tensor:
        if self.training or self.running_mean is None:
            output = self._by_the_batch(input)
        else:
            output = F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)
        return self.act(self.drop(output))

    def _by_the_batch(self, input: Tensor) -> Tensor:
        values, count = input.float(), input.numel() // self.num_features
        variance, mean = (part.double() for part in torch.var_mean(values, [0, *range(2, input.ndim)], correction=0))
        total, sums, squares = summed_over_devices(
            count * torch.stack([torch.ones_like(mean), mean, variance + mean**2])
        )
        mean, variance = (sums / total).float(), (squares / total - (sums / total) ** 2).float()
        if self.training and self.track_running_stats:
            self._track(mean, variance * (total / (total - 1)).float())
        scale = (variance + self.eps).rsqrt() * (self.weight if self.affine else 1)
        shift, shape = (self.bias if self.affine else 0) - mean * scale, (-1, *[1] * (input.ndim - 2))
        return (values * scale.view(shape) + shift.view(shape)).to(input.dtype)

    @torch.no_grad()
    def _track(self, mean: Tensor, variance: Tensor) -> None:
        assert self.running_mean is not None
        assert self.running_var is not None
        assert self.num_batches_tracked is not None
        self.num_batches_tracked += 1
        share = 1 / self.num_batches_tracked if self.momentum is None else self.momentum
        self.running_mean.lerp_(mean, share)
        self.running_var.lerp_(variance, share)


def synchronise_batch_norms(network: nn.Module) -> None:
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if isinstance(layer, BatchNorm) and not isinstance(layer, SynchronisedBatchNorm):
                setattr(parent, name, SynchronisedBatchNorm(layer))
