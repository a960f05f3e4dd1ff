"""`Phase`, the LightningModule that every method's training phases derive from."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.distributed import Share, is_distributed, mean_over_devices, summed_over_devices
from handlab.errors import DivergedError, InputError
from handlab.geometry.rng import Rng
from handlab.methods.network import Network
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import DESCRIPTION_KEY, TRAINING_KEY, StoredNetwork
from handlab.methods.terms import Terms
from handlab.methods.weight_files import WEIGHTS_NAME
from handlab.viz.keypoints import Picture


class Phase(LightningModule, ABC):
    """Optimises, logs each loss term, stops on one that is not finite, and leaves a weights file behind.

    Arguments are not saved as hyper-parameters, which would silently override the command line's.

    Attributes:
        network: What is trained, and kept on disk.
    """

    network: Network

    def __init__(self, optimisation: Optimisation) -> None:
        super().__init__()
        self.optimisation = optimisation
        self.seed = torch.initial_seed()
        self._first_broken_terms: dict[tuple[str, ...], Tensor] = {}

    @abstractmethod
    def finish_scores(self) -> Mapping[str, Tensor]:
        """The scores of the batches since the last call, by name."""

    def protocol(self) -> dict[str, Any]:
        """What must be known of the method, beside the data, to compare its scores with others."""
        return {}

    def pictures(self, batch: DepthBatch) -> dict[str, Picture]:
        """What the method makes of a batch, other than joints, by caption."""
        return {}

    def configure_optimizers(self) -> OptimizerLRScheduler:
        trained = (parameter for parameter in self.parameters() if parameter.requires_grad)
        return self.optimisation.build(trained, self.iterations, self.has_bfloat16, not self.trainer.gradient_clip_val)

    @property
    def has_bfloat16(self) -> bool:
        return "bf16" in self.trainer.precision

    @property
    def iterations(self) -> int:
        return int(self.trainer.estimated_stepping_batches)

    @property
    def iteration(self) -> int:
        """Where a phase steps several optimisers itself, `global_step` counts each of them."""
        return self.global_step if self.automatic_optimization else self.trainer.fit_loop.total_batch_idx

    @property
    def is_logging_step(self) -> bool:
        return (self.iteration + 1) % self.trainer.log_every_n_steps == 0  # type: ignore[attr-defined]

    @property
    def share(self) -> Share | None:
        """This device's rows of each training batch, or None if it has them all."""
        share = self._batch_share() if is_distributed() else None
        return share if share and share.size < share.total else None

    def _batch_share(self) -> Share:
        """A loader that is not one of ours gives each device a batch of its own."""
        loader, ranks = self.trainer.train_dataloader, self.trainer.world_size
        own = getattr(getattr(loader, "sampler", None), "share", None)
        return own or Share.of((getattr(loader, "batch_size", None) or 1) * ranks, self.global_rank, ranks)

    def training_facts(self) -> dict[str, Any]:
        trainer: Any = self.trainer
        batch_size = self._batch_share().total * trainer.accumulate_grad_batches
        return {"devices": trainer.world_size, "batch_size": batch_size, "precision": trainer.precision}

    def step_rng(self, batch_index: int) -> Rng:
        """Random numbers that differ between steps and samples, and repeat when a run is resumed."""
        return Rng(self.seed, self.iteration, batch_index, 0, device=self.device, share=self.share)

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        """Raise now for what building it would lack, other than weights that earlier stages have yet to make."""

    def require_frames(self, batch: object) -> None:
        if not isinstance(batch, DepthBatch):
            raise InputError(
                f"{type(self).__name__} needs depth frames: set --data to a dataset such as NYUDataModule."
            )

    def total_loss(self, terms: Terms, name: str = "loss") -> Tensor:
        """Log the weighted terms and return their sum."""
        if not terms:
            raise InputError("Every loss weight is 0, so there is nothing to train.")
        values = torch.stack(list(terms.values()))
        if share := self.share:
            values = values * share.weight
        # The verdict stays on the device until it is asked for, so that steps do not wait on it.
        broken = ~values.isfinite()
        earlier = self._first_broken_terms.get(tuple(terms), broken)
        self._first_broken_terms[tuple(terms)] = torch.where(earlier.any(), earlier, broken)
        total = values.sum()
        if self.is_logging_step:
            self._stop_if_broken()
            logged = mean_over_devices(values.detach())
            self.log_dict({f"train/{term}": value for term, value in zip(terms, logged, strict=True)})
            self.log(f"train/{name}", logged.sum(), prog_bar=True)
        return total

    def _stop_if_broken(self) -> None:
        for names, flags in self._first_broken_terms.items():
            anywhere = summed_over_devices(flags.float()).tolist()  # so that no device goes on alone
            if broken := [name for name, flag in zip(names, anywhere, strict=True) if flag]:
                raise DivergedError(
                    f"Training stopped by step {self.iteration}: the loss term {', '.join(broken)} is not finite. "
                    "Lower --model.optimisation.lr or that term's weight, or use --trainer.precision 32-true."
                )

    def test_step(self, batch: Any) -> Any:
        return self.validation_step(batch)

    def on_validation_start(self) -> None:
        self._stop_if_broken()

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> None:
        # Every rank already holds the same value; syncing only quiets Lightning's warning.
        self.log_dict({f"{split}/{name}": float(value) for name, value in self.finish_scores().items()}, sync_dist=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._stop_if_broken()
        checkpoint[DESCRIPTION_KEY] = self._stored().description

    def _stored(self) -> StoredNetwork:
        description, tensors = self.network.stored()
        return StoredNetwork(description | {TRAINING_KEY: self.training_facts()}, tensors)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        # Tensors of the right shapes would load even where the network is fed differently.
        stored, ours = checkpoint.get(DESCRIPTION_KEY, {}), self.network.stored().description
        if any(stored.get(key) != ours.get(key) for key in ("method", "architecture", "skeleton")):
            raise InputError(
                "The checkpoint is of another network than this config's. "
                "Use the config.yaml of its run, or give it as --model.weights."
            )

    def on_train_end(self) -> None:
        self._stop_if_broken()
        if folder := self.output_folder():
            self._stored().write(folder / WEIGHTS_NAME)

    def output_folder(self) -> Path | None:
        """The run's folder, for the one process that may write there. Every rank must call this."""
        folder = self.trainer.log_dir  # which is broadcast
        is_writer = self.trainer.is_global_zero and not self.trainer.fast_dev_run  # type: ignore[attr-defined]
        return Path(folder) if folder and is_writer else None
