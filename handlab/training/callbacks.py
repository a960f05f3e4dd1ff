"""Additions to Lightning: checkpoints that are safe to write and read, a schedule by the clock, and a progress bar."""

from datetime import timedelta
from pathlib import Path
from time import monotonic
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import LambdaCallback, ModelCheckpoint, RichProgressBar
from lightning.pytorch.plugins import TorchCheckpointIO

from handlab.errors import InputError
from handlab.methods.base import Phase
from handlab.outputs.atomic import replacing

_TICKS = 10_000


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


def last_checkpoint_callbacks(seconds: float) -> list[Callback]:
    """They rewrite checkpoints/last.ckpt at this interval and at the end, and never pick a best one."""
    timed = ModelCheckpoint(
        filename="last", train_time_interval=timedelta(seconds=seconds), enable_version_counter=False
    )

    def save(trainer: Any, _: LightningModule) -> None:
        if not trainer.fast_dev_run:
            trainer.save_checkpoint(Path(str(timed.dirpath), "last.ckpt"), weights_only=False)

    return [timed, LambdaCallback(on_train_end=save)]


class TimedSchedule(Callback):
    """The learning rate follows the clock, not the steps, so its schedule ends just as the time is up."""

    def __init__(self, minutes: float) -> None:
        self.seconds = 60 * minutes
        self._start: float | None = None

    @property
    def progress(self) -> float:
        return 0.0 if self._start is None else (monotonic() - self._start) / self.seconds

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        assert isinstance(pl_module, Phase)
        factor = pl_module.optimisation.factor(int(self.progress * _TICKS), _TICKS)
        for group in trainer.optimizers[0].param_groups:
            group["lr"] = group["initial_lr"] * factor

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        self._start = self._start or monotonic()  # the first step also compiles and draws poses
        trainer.should_stop = self.progress >= 1


class TrainingBar(RichProgressBar):
    def get_metrics(self, trainer: Trainer, pl_module: LightningModule) -> dict[str, Any]:
        metrics = super().get_metrics(trainer, pl_module)
        return {name.removeprefix("train/"): value for name, value in metrics.items() if name != "v_num"}

    def _get_train_description(self, current_epoch: int) -> str:
        """Lightning's counts from 0, and shows a run that ends by its steps or its time as `Epoch 3/-2`."""
        trainer: Any = self.trainer
        if clock := next((callback for callback in trainer.callbacks if isinstance(callback, TimedSchedule)), None):
            return f"{clock.seconds * (1 - clock.progress):.0f} s left"
        if trainer.max_epochs > 0:
            return f"Epoch {current_epoch + 1}/{trainer.max_epochs}"
        return f"From step {trainer.global_step}" + f"/{trainer.max_steps}" * (trainer.max_steps > 0)
