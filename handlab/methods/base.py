"""What every training phase of every method does alike."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor

from handlab.errors import DivergedError, InputError
from handlab.geometry.draws import Draws
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import DESCRIPTION_KEY, WEIGHTS_NAME, StoredNetwork


class Phase(LightningModule, ABC):
    """Optimises, logs each loss term, stops on one that is not finite, and leaves a weights file behind.

    Arguments are not saved as hyper-parameters, which would silently override the command line's.
    """

    def __init__(self, optimisation: Optimisation) -> None:
        super().__init__()
        self.optimisation = optimisation
        self.seed = torch.initial_seed()
        self._term_names: list[str] = []
        self._first_broken_terms: Tensor | None = None

    @abstractmethod
    def stored(self) -> StoredNetwork:
        """The trained network, as it is kept on disk."""

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        steps = int(self.trainer.estimated_stepping_batches)
        return self.optimisation.build(self.parameters(), steps, has_bfloat16="bf16" in self.trainer.precision)

    def step_draws(self, batch_index: int) -> Draws:
        """Random numbers that differ between steps and ranks, and repeat when a run is resumed."""
        return Draws(self.seed, self.global_step, batch_index, self.global_rank, device=self.device)

    def total_loss(self, terms: dict[str, Tensor]) -> Tensor:
        """Log the weighted terms and return their sum."""
        if not terms:
            raise InputError("Every loss weight is 0, so there is nothing to train.")
        values = torch.stack(list(terms.values()))
        # The verdict stays on the device until it is asked for, so that steps do not wait on it.
        broken, earlier = ~values.isfinite(), self._first_broken_terms
        self._first_broken_terms = broken if earlier is None else torch.where(earlier.any(), earlier, broken)
        self._term_names = list(terms)
        total = values.sum()
        if self.is_logging_step:
            self._stop_if_broken()
            self.log_dict({f"train/{name}": value for name, value in terms.items()})
            self.log("train/loss", total, prog_bar=True)
        return total

    @property
    def is_logging_step(self) -> bool:
        return (self.global_step + 1) % self.trainer.log_every_n_steps == 0  # type: ignore[attr-defined]

    def _stop_if_broken(self) -> None:
        if self._first_broken_terms is not None and self._first_broken_terms.any():
            flags = self._first_broken_terms.tolist()
            names = ", ".join(name for name, broken in zip(self._term_names, flags, strict=True) if broken)
            raise DivergedError(
                f"Training stopped by step {self.global_step}: the loss term {names} is not finite. "
                "Lower --model.optimisation.lr or that term's weight, or use --trainer.precision 32-true."
            )

    def on_validation_start(self) -> None:
        self._stop_if_broken()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._stop_if_broken()
        checkpoint[DESCRIPTION_KEY] = self.stored().description

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Tensors of the right shapes would load even where the network is fed differently.
        stored, ours = checkpoint.get(DESCRIPTION_KEY, {}), self.stored().description
        if any(stored.get(key) != ours[key] for key in ("method", "architecture")):
            raise InputError(
                "The checkpoint is of another network than this config's. "
                "Use the config.yaml of its run, or give it as --model.weights."
            )

    def on_train_end(self) -> None:
        self._stop_if_broken()
        folder = self.trainer.log_dir  # every rank must ask, because the answer is broadcast
        if folder and self.trainer.is_global_zero and not self.trainer.fast_dev_run:  # type: ignore[attr-defined]
            self.stored().write(Path(folder) / WEIGHTS_NAME)
