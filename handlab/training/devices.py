"""Batch normalisation and dropout that make several devices train as one does."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins import LayerSync
from torch import nn

from handlab.methods.base import Phase
from handlab.nn.synchronised import synchronise_batch_norms


class WholeBatchNormalisation(LayerSync):
    def apply(self, model: nn.Module) -> nn.Module:
        trainer: Any = model.trainer
        if getattr(trainer.datamodule, "batch_size", trainer.world_size) >= trainer.world_size:  # else each has it all
            synchronise_batch_norms(model)
        return model

    def revert(self, model: nn.Module) -> nn.Module:
        """Outside training, the layers already do what the plain ones do."""
        return model


class OwnDropout(Callback):
    """Devices start from one seed, so that they build one network, and would then drop the same units of each share."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(pl_module, Phase) and (share := pl_module.share) and share.start:
            torch.manual_seed(hash((pl_module.seed, share.start)))
