from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, strategies

from datamodules.batching import training_loader
from handlab.distributed import Share
from handlab.geometry.rng import Rng

totals, rank_counts = strategies.integers(1, 20), strategies.integers(1, 8)


class Augmented:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return index + torch.rand((), dtype=torch.float64)


def batches(count, batch_size, rank, ranks):
    trainer = SimpleNamespace(global_rank=rank, world_size=ranks, strategy=SimpleNamespace(broadcast=lambda seed: seed))
    loader = training_loader(Augmented(count), batch_size, 3, trainer)
    epochs = [batch.tolist() for _ in range(2) for batch in loader]
    assert len(epochs) == 2 * len(loader)
    return epochs


@given(strategies.integers(1, 60), totals, rank_counts)
def test_any_number_of_devices_takes_the_same_steps_over_the_same_augmented_samples(count, batch_size, ranks):
    alone, shares = batches(count, batch_size, 0, 1), [batches(count, batch_size, rank, ranks) for rank in range(ranks)]
    assert alone[0] != alone[len(alone) // 2]
    if min(count, batch_size) < ranks:
        assert shares == [alone] * ranks
    else:
        assert [[sample for share in step for sample in share] for step in zip(*shares, strict=True)] == alone


@given(totals, rank_counts)
def test_the_weighted_means_of_the_shares_average_to_the_batchs(total, ranks):
    losses, shares = torch.rand(total), [Share.of(total, rank, ranks) for rank in range(ranks)]
    means = [share.weight * float(losses[share.start : share.stop].mean()) for share in shares]
    assert sum(means) / ranks == pytest.approx(float(losses.mean()), abs=1e-6)


@given(totals, rank_counts)
def test_a_sample_draws_the_same_numbers_on_any_device(total, ranks):
    def drawn(rng, count):
        parts = rng.uniform(0, 1, count, 3), rng.normal(1, count, 20), rng.integers(9, count, 1)
        return torch.cat([*parts, rng.field(count, (4, 4), 2).flatten(1)], dim=1)

    for share in (Share.of(total, rank, ranks) for rank in range(ranks)):
        expected = drawn(Rng(5), total)[share.start : share.stop]
        torch.testing.assert_close(drawn(Rng(5, share=share), share.size), expected)
