"""One batch on several devices. Each takes a share of its rows, and together they take the step that one would."""

from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor


class Share(NamedTuple):
    """The rows `start` to `stop` of a batch of `total`.

    Attributes:
        weight: Of this device's mean loss, so that the mean over devices is the batch's even if shares differ in size.
    """

    start: int
    stop: int
    total: int
    weight: float = 1.0

    @classmethod
    def of(cls, total: int, rank: int, ranks: int) -> "Share":
        """A batch with too few rows to go round is computed whole on every device."""
        if total < ranks:
            return cls(0, total, total)
        start, stop = rank * total // ranks, (rank + 1) * total // ranks
        return cls(start, stop, total, (stop - start) * ranks / total)

    @property
    def size(self) -> int:
        return self.stop - self.start


def whole_batch(rows: Tensor, share: Share | None) -> Tensor:
    """Every device's rows, in order. All devices must call this."""
    if share is None:
        return rows
    padded = rows.new_zeros(share.total, *rows.shape[1:])
    padded[share.start : share.start + len(rows)] = rows
    return summed_over_devices(padded)


def own_rows(batch: Tensor, share: Share | None) -> Tensor:
    return batch if share is None else batch[share.start : share.stop]


def is_distributed() -> bool:
    return dist.is_available() and dist.is_initialized()


def summed_over_devices(values: Tensor) -> Tensor:
    """With its gradient. All devices must call this."""
    return _Sum.apply(values) if is_distributed() else values


def mean_over_devices(values: Tensor) -> Tensor:
    return summed_over_devices(values) / dist.get_world_size() if is_distributed() else values


class _Sum(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, values: Tensor) -> Tensor:
        dist.all_reduce(total := values.clone(memory_format=torch.contiguous_format))
        return total

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> Tensor:
        return _Sum.apply(*gradients)
