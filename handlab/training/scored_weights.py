"""Chooses the weights that `handlab test` and `validate` score, and names them in the protocol."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from handlab.errors import InputError
from handlab.methods.stored import TRAINING_KEY, read_stored
from handlab.methods.weight_files import PACKAGED, find_weights, weights_in
from handlab.training.configs import Layer

ADVICE = "Give the trained ones as --model.weights: a weights file, a checkpoint or a run folder."
TRAINING_FACTS = ("devices", "batch_size", "precision")


def weights_of_the_run(layers: Sequence[Layer]) -> Path | None:
    """A training config's `weights` are where training starts. A run's own config stands for those it ended with.

    Returns None where the weights are given some other way.
    """
    if any(layer.settings.get("ckpt_path") for layer in layers if layer.path is None):
        return None
    layer = next((layer for layer in reversed(layers) if "model.weights" in layer.settings), None)
    if layer is None or layer.path is None or "verbose" in layer.settings:  # the last is in a test's saved config
        return None
    if layer.path.name == "config.yaml" and (found := weights_in(layer.path.parent)):
        return found
    is_training = any(layer.settings.get(f"trainer.max_{unit}") not in (None, -1) for unit in ("epochs", "steps"))
    if is_training and (start := layer.settings["model.weights"]):
        raise InputError(
            f"{layer.path} is a config for training, and {start} are the weights that it starts from. {ADVICE}"
        )
    return None


def describe_weights(source: str | Path) -> dict[str, Any]:
    """Their file, and how they were trained. Weights that do not record that give None."""
    path, training = find_weights(source), read_stored(source).description.get(TRAINING_KEY, {})
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    metadata = {name: training.get(name) for name in TRAINING_FACTS}
    return {"weights": PACKAGED if source == PACKAGED else path.as_posix(), "weights_sha256": checksum, **metadata}
