"""Checkpoints that survive a kill and run no code when opened."""

from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from handlab.atomic import replacing
from handlab.errors import InputError


class SafeCheckpointIO(TorchCheckpointIO):
    """Lightning stages a checkpoint in the system's temporary folder, from where a move may be a copy."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None) -> None:
        with replacing(Path(path)) as scratch, scratch.open("wb") as file:
            torch.save(checkpoint, file)

    def load_checkpoint(self, path: str | Path, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return super().load_checkpoint(path, weights_only=True)
        except FileNotFoundError:
            raise InputError(f"There is no checkpoint at {path}.") from None
        except Exception as error:  # torch has many exceptions for a damaged or foreign file
            raise InputError(f"{path} is not a whole handlab checkpoint ({type(error).__name__}).") from error


class LastCheckpoint(ModelCheckpoint):
    """Rewrites checkpoints/last.ckpt every `seconds` and at the end. It never picks a best one."""

    def __init__(self, seconds: float = 60.0) -> None:
        super().__init__(filename="last", train_time_interval=timedelta(seconds=seconds), enable_version_counter=False)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.fast_dev_run:  # type: ignore[attr-defined]
            trainer.save_checkpoint(Path(str(self.dirpath)) / "last.ckpt", weights_only=False)
