"""Named tensors and their description in one safetensors file, which can hold no code."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from handlab.outputs.atomic import replacing


def write_tensors(path: Path, key: str, description: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """`key` tells one kind of file from another."""
    plain = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as scratch:
        scratch.write_bytes(save(plain, {key: json.dumps(description)}))


def read_tensors(path: Path, key: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is not a dict)
        return json.loads(file.metadata()[key]), tensors
