"""Seeded random tensors that leave torch's global generator alone."""

from collections.abc import Callable
from copy import copy

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.distributed import Share, own_rows


class Rng:
    """A random stream named by whole numbers, such as a seed and a step.

    With a `share`, a draw whose first axis has that many rows is made for the whole batch and then cut to the share.
    So a sample gets the same numbers on whichever device it lands.
    """

    def __init__(self, *keys: int, device: torch.device | str = "cpu", share: Share | None = None) -> None:
        self.device, self.share = torch.device(device), share
        seed = np.random.SeedSequence([len(keys), *keys]).generate_state(1, np.uint64)[0]
        self.generator = torch.Generator(self.device).manual_seed(int(seed))

    def unshared(self) -> "Rng":
        """The same stream, for work that every device does on the whole batch."""
        whole = copy(self)
        whole.share = None
        return whole

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self._filled(shape, lambda values: values.uniform_(low, high, generator=self.generator))

    def normal(self, deviation: float, *shape: int) -> Tensor:
        return self._filled(shape, lambda values: values.normal_(0, deviation, generator=self.generator))

    def chance(self, probability: float | Tensor, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def integers(self, stop: int, *shape: int) -> Tensor:
        return self._filled(shape, lambda values: values.random_(stop, generator=self.generator), torch.int64)

    def _filled(
        self, shape: tuple[int, ...], fill: Callable[[Tensor], Tensor], dtype: torch.dtype | None = None
    ) -> Tensor:
        if self.share is None or shape[:1] != (self.share.size,):
            return fill(torch.empty(shape, dtype=dtype, device=self.device))
        return own_rows(fill(torch.empty(self.share.total, *shape[1:], dtype=dtype, device=self.device)), self.share)

    def field(self, count: int, size: tuple[int, int], grain: float) -> Tensor:
        """(count, H, W) noise of about unit deviation that is smooth over `grain` pixels."""
        knots = [int(side / grain) + 2 for side in size]
        # Bilinear interpolation as two products, because torch's own is slow on many pictures of one channel.
        down, across = (
            F.interpolate(torch.eye(number, device=self.device)[None], side, mode="linear", align_corners=True)[0]
            for number, side in zip(knots, size, strict=True)
        )
        return down.T @ (self.normal(1.5, count, *knots) @ across)
