"""Filters of (B, H, W) pictures of one channel, on which torch's own pooling is slow."""

import torch
import torch.nn.functional as F
from torch import Tensor


def farthest_around(depth: Tensor) -> Tensor:
    """The largest value among each pixel and its eight neighbours."""
    padded = F.pad(depth, (1, 1, 1, 1), mode="replicate")
    rows = padded[:, :-2].maximum(padded[:, 1:-1]).maximum(padded[:, 2:])
    return rows[..., :-2].maximum(rows[..., 1:-1]).maximum(rows[..., 2:])


def nearest_around(depth: Tensor) -> Tensor:
    return -farthest_around(-depth)


def box_mean(values: Tensor, side: int) -> Tensor:
    """Over a square window, as two matrix products."""
    rows, columns = (torch.arange(length, device=values.device) for length in values.shape[-2:])
    down, across = (
        F.normalize(((at - at[:, None]).abs() <= side // 2).to(values.dtype), p=1) for at in (rows, columns)
    )
    return down @ values @ across.T


def differences(values: Tensor) -> tuple[Tensor, Tensor]:
    """From each pixel to the next in its row, and to the next in its column. The last has 0."""
    return F.pad(values.diff(dim=2), (0, 1)), F.pad(values.diff(dim=1), (0, 0, 0, 1))
