"""The base of all our DataModules, with a loader for each split."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from datamodules.batching import per_device, training_loader
from handlab.errors import require_positive

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")

_MOST_WORKERS = 8


class Count(NamedTuple):
    """One line of `handlab data check`. `expected` is None where any number will do."""

    what: str
    found: int
    expected: int | None = None
    missing: Sequence[str] = ()


class SplitDataModule(LightningDataModule, ABC):
    """A subclass says what each split's samples are, and how some of them make a batch.

    Attributes:
        usual_training_size: About how many samples the whole dataset trains on, for estimates without it.
    """

    usual_training_size: ClassVar[int | None] = None

    def __init__(self, batch_size: int, workers: int | None = 0) -> None:
        super().__init__()
        if workers is None:  # on a CPU they would only take the training's cores
            gpus = torch.cuda.device_count()
            workers = min((os.cpu_count() or 1) // gpus, _MOST_WORKERS) if gpus else 0
        require_positive(batch_size=batch_size)
        self.batch_size, self.workers, self._seed = batch_size, workers, torch.initial_seed()

    @abstractmethod
    def samples(self, split: Split) -> Any:
        """A map-style dataset, which is not empty."""

    @abstractmethod
    def collate(self, samples: Sequence[Any]) -> Any:
        """One of the batches in `handlab.batches`."""

    @abstractmethod
    def has_validation(self) -> bool:
        """Many datasets have no such split."""

    @abstractmethod
    def check_files(self, split: Split) -> None:
        """Raise now, without decoding any picture, if opening the split would find a file missing."""

    def training_size(self) -> int:
        """About how many samples an epoch has. It builds no cache."""
        return len(self.samples("train"))

    def in_order(self, split: Split, batch_size: int | None = None) -> DataLoader[Any]:
        """Every sample of the split once, by rising `sample` number."""
        # Every pass draws a seed, and with torch's own generator that would change the course of training.
        return DataLoader(
            self.samples(split), batch_size or self.batch_size, generator=torch.Generator(), **self._options
        )

    def train_dataloader(self) -> DataLoader[Any]:
        return training_loader(self.samples("train"), self.batch_size, self._seed, self.trainer, **self._options)

    def val_dataloader(self) -> DataLoader[Any] | list[DataLoader[Any]]:
        return self.in_order("val", per_device(self.batch_size, self.trainer)) if self.has_validation() else []

    def test_dataloader(self) -> DataLoader[Any]:
        return self.in_order("test", per_device(self.batch_size, self.trainer))

    @property
    def _options(self) -> dict[str, Any]:
        return {
            "collate_fn": self.collate,
            "num_workers": self.workers,
            "persistent_workers": self.workers > 0,
            "pin_memory": torch.cuda.is_available(),
        }
