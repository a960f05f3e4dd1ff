"""Data for phases that render their own samples on the training device."""

from lightning import LightningDataModule
from torch.utils.data import DataLoader

from datamodules.batching import per_device, training_loader
from handlab.errors import require_positive


class RenderedHandsDataModule(LightningDataModule):
    """Hands out sample numbers, for which the method renders hands. It needs no files.

    Args:
        batch_size: Hands per step, over all devices.
        samples_per_epoch: Every one is new; this only sets how long an epoch is.
        held_out: Hands to validate and test on, the same ones every time.
    """

    def __init__(self, batch_size: int = 32, samples_per_epoch: int = 413_000, held_out: int = 512) -> None:
        super().__init__()
        require_positive(batch_size=batch_size, samples_per_epoch=samples_per_epoch, held_out=held_out)
        self.batch_size, self.samples_per_epoch, self.held_out = batch_size, samples_per_epoch, held_out

    def training_size(self) -> int:
        return self.samples_per_epoch

    def _numbers(self, start: int, count: int) -> DataLoader[int]:
        return DataLoader(range(start, start + count), per_device(self.batch_size, self.trainer))  # type: ignore[arg-type]

    def train_dataloader(self) -> DataLoader[int]:
        return training_loader(range(self.samples_per_epoch), self.batch_size, 0, self.trainer)

    def val_dataloader(self) -> DataLoader[int]:
        return self._numbers(0, self.held_out)

    def test_dataloader(self) -> DataLoader[int]:
        return self._numbers(self.held_out, self.held_out)
