"""Trained networks on disk: weights files, checkpoints and run folders."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from handlab.errors import InputError, require_format
from handlab.methods.weight_files import WEIGHTS_NAME, find_weights
from handlab.tensor_files import read_tensors, write_tensors

FORMAT = 1
DESCRIPTION_KEY = "handlab"
TRAINING_KEY = "training"
_NETWORK_PREFIX = "network."


class StoredNetwork(NamedTuple):
    """A network's tensors, and the plain data that says how to rebuild and feed it."""

    description: dict[str, Any]
    tensors: dict[str, Tensor]

    @property
    def method(self) -> str:
        return self.description["method"]

    def halved(self) -> "StoredNetwork":
        """With the layers' weights in float16, which halves the file. They are widened again when it is loaded."""
        layers = {name: tensor.half() for name, tensor in self.tensors.items() if name.endswith(".weight")}
        return StoredNetwork(self.description, self.tensors | layers)

    def write(self, path: Path) -> None:
        write_tensors(path, DESCRIPTION_KEY, *self)


def read_stored(source: str | Path) -> StoredNetwork:
    """Open a weights file, a checkpoint or a run folder, or the word `packaged`. No code in it runs."""
    path = find_weights(source)
    try:
        is_checkpoint = path.suffix.lower() == ".ckpt"
        stored = _read_checkpoint(path) if is_checkpoint else StoredNetwork(*read_tensors(path, DESCRIPTION_KEY))
        version, _ = stored.description["format"], stored.method
    except Exception as error:  # each library has its own exceptions for a damaged or foreign file
        raise InputError(
            f"{path} is not a whole handlab weights file or checkpoint ({type(error).__name__}). "
            f"Give the {WEIGHTS_NAME} or .ckpt that `handlab fit` wrote, or its run folder."
        ) from error
    require_format(path, version, FORMAT)
    return stored


def _read_checkpoint(path: Path) -> StoredNetwork:
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    state = checkpoint["state_dict"]
    tensors = {name.removeprefix(_NETWORK_PREFIX): state[name] for name in state if name.startswith(_NETWORK_PREFIX)}
    return StoredNetwork(checkpoint[DESCRIPTION_KEY], tensors)
