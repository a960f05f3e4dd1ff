"""Lightning's progress bar, made to fit one line and to say how much of the run is left."""

from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import RichProgressBar

from handlab.runs.timed import TimedSchedule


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
