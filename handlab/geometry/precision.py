"""Keeps geometry out of mixed precision: bfloat16 turns a depth of 701.3 mm into 700."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu")


def full_precision(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run `function` with autocast off and its half-precision arguments widened to float32."""

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Result:
        # torch.compile cannot follow an ExitStack, so a second device is left to a second call.
        devices = [kind for kind in _DEVICE_TYPES if torch.is_autocast_enabled(kind)]
        with torch.autocast(devices[0], enabled=False) if devices else nullcontext():
            args, kwargs = tuple(map(_widened, args)), {name: _widened(value) for name, value in kwargs.items()}
            return (wrapper if len(devices) > 1 else function)(*args, **kwargs)

    return wrapper


def _widened(value: Any) -> Any:
    is_half = isinstance(value, Tensor) and value.dtype in (torch.float16, torch.bfloat16)
    return value.float() if is_half else value
