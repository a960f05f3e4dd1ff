"""Trainer settings that follow from the machine."""

import ctypes
import platform
from collections.abc import Sequence
from typing import Any

import torch

from handlab.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def usable_accelerator(accelerator: Any) -> Any:
    """On Apple Silicon, Lightning would choose MPS, which lacks float64 and operations that the geometry needs."""
    if not torch.backends.mps.is_available() or accelerator not in ("auto", "gpu", "mps"):
        return accelerator
    if accelerator != "auto":
        raise InputError("handlab needs operations that Apple's MPS lacks. Set --trainer.accelerator to cpu.")
    return "cpu"


def fastest_safe_precision(accelerator: str) -> str:
    """Mixed precision where the hardware has it. Emulating bfloat16 is far slower than float32."""
    if _uses_cuda(accelerator):
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"


def process_count(accelerator: str, devices: Sequence[int] | str | int, nodes: int) -> int:
    """How many Lightning will use for these settings."""
    if str(devices) in ("auto", "-1"):
        count = torch.cuda.device_count() if _uses_cuda(accelerator) else 1
    elif isinstance(devices, str):
        count = int(devices) if devices.isdecimal() else len(devices.strip(",").split(","))
    else:
        count = devices if isinstance(devices, int) else len(devices)
    return count * nodes


def reuse_freed_memory() -> None:
    """Stop glibc from handing each large tensor's pages back, only to fault them in again on the next step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, -1)


def _uses_cuda(accelerator: str) -> bool:
    return accelerator != "cpu" and torch.cuda.is_available()
