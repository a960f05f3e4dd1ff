"""Training batches that are the same however many devices share them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from lightning import Trainer
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from handlab.distributed import Share


def training_loader(
    samples: Any, batch_size: int, seed: int, trainer: Trainer | None, **options: Any
) -> DataLoader[Any]:
    """Shuffled batches of `batch_size` in all, of which it yields this device's share."""
    rank, ranks = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)
    # A short last batch would upset batch normalisation, but it is kept where there is no other.
    share = Share.of(min(batch_size, len(samples)), rank, ranks)
    sampler = ShareSampler(samples, share, trainer.strategy.broadcast(seed) if trainer else seed)
    return DataLoader(_Seeded(samples), share.size, sampler=sampler, **options)


def per_device(batch_size: int, trainer: Trainer | None) -> int:
    """For validating and testing, whose scores do not depend on the batches."""
    return -(-batch_size // (trainer.world_size if trainer else 1))


class ShareSampler(DistributedSampler[tuple[int, int]]):
    """Yields each sample's index with a seed for its augmentation. Lightning leaves a sampler of this base alone."""

    def __init__(self, samples: Any, share: Share, seed: int) -> None:
        super().__init__(samples, num_replicas=1, rank=0, seed=seed)
        self.share, self._count = share, len(samples)

    def __len__(self) -> int:
        return self._count // self.share.total * self.share.size

    def __iter__(self) -> Iterator[tuple[int, int]]:
        rng, (start, stop, total, _) = np.random.default_rng([self.seed, self.epoch]), self.share
        self.epoch += 1  # for a loop that does not call `set_epoch`
        pairs = np.column_stack([rng.permutation(self._count), rng.integers(2**32, size=self._count)])
        for batch in pairs[: self._count // total * total].reshape(-1, total, 2):
            yield from map(tuple, batch[start:stop].tolist())


class _Seeded(Dataset[Any]):
    """What a sample draws from torch's generator does not depend on which device or worker loads it."""

    def __init__(self, samples: Any) -> None:
        self.samples = samples

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, key: tuple[int, int]) -> Any:
        (index, seed), state = key, torch.get_rng_state()
        torch.default_generator.manual_seed(seed)
        try:
            return self.samples[index]
        finally:
            torch.set_rng_state(state)
