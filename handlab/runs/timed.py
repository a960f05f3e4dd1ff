"""Training for a stated time, on a machine of any speed."""

from time import monotonic
from typing import Any

from lightning import Callback, LightningModule, Trainer

from handlab.methods.base import Phase

_TICKS = 10_000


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
