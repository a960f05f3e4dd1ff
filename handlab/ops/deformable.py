"""Deformable convolution (Zhu et al., 2019) that is fast on a CPU.

Each tap is a weighted sum of four pixels' channel vectors, which is what an embedding bag computes. One matrix product
then applies the kernel.
"""

import warnings
from typing import Any

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor
from torch.autograd.function import once_differentiable


class DeformConv2d(torchvision.ops.DeformConv2d):
    """torchvision's layer, with its arguments, weights and results. On a CPU it also works in bfloat16.

    CUDA and ONNX have kernels of their own for this, and those are used there. There is no second derivative.
    """

    def forward(self, input: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        """Convolve (B, C, H, W) features.

        Args:
            offset: (B, 2 G T, H', W'), for G groups of channels and T taps: each tap's move down, then right.
            mask: (B, G T, H', W'), each tap's weight.
        """
        if input.is_cuda or torch.compiler.is_exporting():
            return super().forward(input, offset, mask)
        groups = self._check(input, offset, mask)
        if input.is_cpu and torch.is_autocast_enabled("cpu") and input.dtype != torch.float64:
            input = input.to(torch.get_autocast_dtype("cpu"))
        padded = F.pad(
            input.permute(0, 2, 3, 1), (0, 0, 1, 1, 1, 1)
        )  # a point within a pixel of the edge has neighbours
        rows, weights = self._neighbours(input.shape, offset, mask, groups)
        taps = _WeightedRows.apply(padded.reshape(-1, input.shape[1] // groups), rows, weights.to(input.dtype))

        parts = taps.view(len(input), *offset.shape[2:], -1, self.in_channels).chunk(self.groups, dim=-1)
        kernels = self.weight.permute(0, 2, 3, 1).flatten(1).chunk(self.groups)
        biases = [None] * self.groups if self.bias is None else self.bias.chunk(self.groups)
        outputs = [F.linear(part.flatten(3), w, b) for part, w, b in zip(parts, kernels, biases, strict=True)]
        return (outputs[0] if self.groups == 1 else torch.cat(outputs, dim=-1)).permute(0, 3, 1, 2)

    def _check(self, input: Tensor, offset: Tensor, mask: Tensor | None) -> int:
        """Returns how many groups of channels have offsets of their own."""
        sides = zip(input.shape[2:], self.padding, self.dilation, self.kernel_size, self.stride, strict=True)
        size = [(side + 2 * pad - gap * (taps - 1) - 1) // stride + 1 for side, pad, gap, taps, stride in sides]
        taps = self.kernel_size[0] * self.kernel_size[1]
        groups = max(offset.shape[1] // (2 * taps), 1)
        if input.shape[1] != self.in_channels or self.in_channels % groups:
            raise ValueError(f"input must have {self.in_channels} channels, which the offsets' groups divide")
        for name, tensor, channels in (("offset", offset, 2 * groups * taps), ("mask", mask, groups * taps)):
            if tensor is not None and tensor.shape != (expected := (len(input), channels, *size)):
                raise ValueError(f"{name} must have the shape {expected}, not {tuple(tensor.shape)}")
        return groups

    def _neighbours(self, shape: torch.Size, offset: Tensor, mask: Tensor | None, groups: int) -> tuple[Tensor, Tensor]:
        """(N, 4) rows of the padded input and their bilinear weights, in the order image, cell, tap and group."""
        count, _, height, width = shape
        moves = offset.unflatten(1, (groups, *self.kernel_size, 2)).permute(4, 0, 5, 6, 2, 3, 1)
        moves = moves.to(torch.promote_types(offset.dtype, torch.float32), memory_format=torch.contiguous_format)
        down, right = (
            self.stride[axis] * torch.arange(cells, device=offset.device)[:, None]
            + self.dilation[axis] * torch.arange(self.kernel_size[axis], device=offset.device)
            - self.padding[axis]
            for axis, cells in enumerate(offset.shape[2:])
        )
        y, x = moves.contiguous().unbind()
        y, x = y + down[:, None, :, None, None], x + right[:, None, :, None]
        above, before = y.detach().floor(), x.detach().floor()
        top, left = above.nan_to_num().clamp_(-1, height - 1), before.nan_to_num().clamp_(-1, width - 1)

        gain = ((top == above) & (left == before)).to(y.dtype)
        if mask is not None:
            gain = gain * mask.unflatten(1, (groups, *self.kernel_size)).permute(0, 4, 5, 2, 3, 1)
        lower, across = (y - above) * gain, x - before
        upper = gain - lower
        upper_right, lower_right = upper * across, lower * across
        weights = torch.stack([upper - upper_right, upper_right, lower - lower_right, lower_right], dim=-1)

        height, width = height + 2, width + 2
        firsts = torch.arange(count, device=offset.device) * (height * width) + width + 1
        pixels = left.int().add_(top.int(), alpha=width).add_(firsts.int().view(-1, 1, 1, 1, 1, 1))
        rows = pixels.mul_(groups).add_(torch.arange(groups, dtype=torch.int32, device=offset.device)).flatten()
        return torch.stack([rows + groups * step for step in (0, 1, width, width + 1)], dim=1), weights.view(-1, 4)


class _WeightedRows(torch.autograd.Function):
    """`F.embedding_bag`, whose own gradients take five times as long as these. Each bag's rows must rise."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
        context.save_for_backward(table, rows, weights)
        return F.embedding_bag(rows, table.detach(), per_sample_weights=weights.detach(), mode="sum")

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        table, rows, weights = context.saved_tensors
        gradient, (bags, bag_size), rows = gradient.contiguous(), rows.shape, rows.flatten()
        # A row's gradient is again a bag: of the bags that it was in.
        ordered, order = rows.sort(stable=True)
        starts = torch.searchsorted(ordered, torch.arange(len(table), dtype=rows.dtype, device=rows.device))
        shares = weights.detach().take(order)
        to_table = F.embedding_bag(order // bag_size, gradient, starts, per_sample_weights=shares, mode="sum")

        exact = torch.promote_types(table.dtype, torch.float32)
        firsts = torch.arange(0, len(rows) + 1, bag_size, dtype=rows.dtype, device=rows.device)
        with warnings.catch_warnings(action="ignore"), torch.autocast(rows.device.type, enabled=False):  # CSR is "beta"
            zeros = gradient.new_zeros(len(rows), dtype=exact)
            pairs = torch.sparse_csr_tensor(firsts, rows, zeros, (bags, len(table)), check_invariants=False)
            to_weights = torch.sparse.sampled_addmm(pairs, gradient.to(exact), table.to(exact).T).values()
        return to_table, None, to_weights.view_as(weights).to(weights.dtype)
