"""Chooses an operator's kernel: Triton's for float32 on CUDA, and Numba's for all else."""

import os
import shutil
from functools import cache
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor


def runs_triton(values: Tensor) -> bool:
    return values.is_cuda and values.dtype == torch.float32 and has_triton(values.device)


@cache
def has_triton(device: torch.device) -> bool:
    """torch brings it on Linux. It needs a C compiler, and a Volta GPU or a later one."""
    can_build = find_spec("triton") is not None and any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang")))
    return can_build and torch.cuda.get_device_capability(device) >= (7, 0)


def on_host(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().cpu().contiguous().numpy() for tensor in tensors]
