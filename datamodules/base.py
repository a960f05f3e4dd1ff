"""What every dataset's DataModule does alike: a loader for each split."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from handlab.errors import require_positive

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")


class Count(NamedTuple):
    """One line of `handlab data check`. `expected` is None where any number will do."""

    what: str
    found: int
    expected: int | None = None
    missing: Sequence[str] = ()


class SplitDataModule(LightningDataModule, ABC):
    """A subclass says what each split's samples are, and how some of them make a batch."""

    def __init__(self, batch_size: int, workers: int = 0) -> None:
        super().__init__()
        require_positive(batch_size=batch_size)
        self.batch_size, self.workers = batch_size, workers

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

    def in_order(self, split: Split) -> DataLoader[Any]:
        """Every sample of the split once, by rising `sample` number."""
        # Every pass draws a seed, and with torch's own generator that would change the course of training.
        return self._loader(self.samples(split), generator=torch.Generator())

    def train_dataloader(self) -> DataLoader[Any]:
        samples, ranks = self.samples("train"), self.trainer.world_size if self.trainer else 1
        # A short last batch would upset batch normalisation, but it is kept where there is no other.
        return self._loader(samples, shuffle=True, drop_last=len(samples) >= self.batch_size * ranks)

    def val_dataloader(self) -> DataLoader[Any] | list[DataLoader[Any]]:
        return self.in_order("val") if self.has_validation() else []

    def test_dataloader(self) -> DataLoader[Any]:
        return self.in_order("test")

    def _loader(self, samples: Any, **order: Any) -> DataLoader[Any]:
        return DataLoader(
            samples,
            self.batch_size,
            collate_fn=self.collate,
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            pin_memory=torch.cuda.is_available(),
            **order,
        )
