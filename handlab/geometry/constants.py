"""Constants on a tensor's device."""

from typing import Any

import torch
from torch import Tensor


def constant(values: Any, like: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    """`like.new_tensor`, but a GPU's queue runs on. It would first drain for that, or for a list as an index."""
    return torch.as_tensor(values, dtype=dtype or like.dtype).to(like.device, non_blocking=not like.is_mps)


def picked(values: Tensor, dim: int, indices: list[int]) -> Tensor:
    return values.index_select(dim, constant(indices, values, torch.int64))
