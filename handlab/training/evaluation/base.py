"""Gathers a test's rows from every rank, and records its scores with their protocol, curves and pictures."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger
from torch import Tensor

from handlab.metrics.per_frame import FrameRows
from handlab.outputs.records import EVALUATION_NAME, write_record
from handlab.training.scored_weights import describe_weights
from handlab.viz.crops import save_picture
from handlab.viz.keypoints import Picture

Columns = dict[str, Tensor]
Caption = dict[str, str]
_PICTURES_OF_EACH_KIND = 3


class Evaluation(Callback, ABC):
    """It stays idle unless the test's DataModule is a `data_type`."""

    data_type: ClassVar[type]

    def __init__(self, weights: str | None = None) -> None:
        self.weights = weights

    @abstractmethod
    def columns(self, batch: Any, outputs: Any) -> Columns:
        """What to keep of a batch and of what `test_step` returned for it, with a row for each sample."""

    @abstractmethod
    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        """Any `charts`, `figures` and `pictures`, from all rows and their `sample`."""

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.data: Any = trainer.datamodule  # type: ignore[attr-defined]
        self.phase: Any = pl_module
        self._applies = isinstance(self.data, self.data_type) and not trainer.fast_dev_run  # type: ignore[attr-defined]
        self._rows: dict[str, FrameRows] = {}

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        if self._applies:
            for name, values in ({"sample": batch.sample} | self.columns(batch, outputs)).items():
                self._rows.setdefault(name, FrameRows().to(pl_module.device)).update(values, batch.sample)

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self._applies:
            return
        # These two need every rank.
        rows, self.folder = {name: values.compute() for name, values in self._rows.items()}, Path(str(trainer.log_dir))
        if trainer.is_global_zero:
            protocol = self.data.protocol("test") | self.phase.protocol()
            protocol |= describe_weights(self.weights) if self.weights else {}
            counted, scored = "sequences" if "sequences" in protocol else "frames", len(rows["sample"])
            protocol[f"{counted}_left_out"] = protocol.get(f"{counted}_left_out", 0) + protocol[counted] - scored
            protocol[counted] = scored
            findings = self.findings(rows | {"sample": rows["sample"].long()}, protocol)
            scores = {name: float(value) for name, value in trainer.callback_metrics.items()}
            write_record(self.folder / EVALUATION_NAME, {"scores": scores, "protocol": protocol, **findings})
            for logger in trainer.loggers:
                if isinstance(logger, WandbLogger):
                    self._log_to_wandb(logger, protocol, findings)

    def saved(self, picture: Picture, name: str, caption: str) -> Caption:
        save_picture(picture, self.folder / f"{name}.jpg")
        return {"file": f"{name}.jpg", "caption": caption}

    def _log_to_wandb(self, logger: WandbLogger, protocol: dict[str, Any], findings: dict[str, Any]) -> None:
        logger.log_table("test/protocol", ["name", "value"], [[name, str(value)] for name, value in protocol.items()])
        for chart in findings.get("charts", []):
            points = [list(point) for point in zip(chart["x"], chart["y"], strict=True)]
            logger.log_table(f"test/{chart['title']}", [chart.get("x_label", "joint"), chart["y_label"]], points)
        if pictures := findings.get("figures", []) + findings.get("pictures", []):
            files, captions = [str(self.folder / p["file"]) for p in pictures], [p["caption"] for p in pictures]
            logger.log_image("test/overlays", files, caption=captions)


def typical_and_worst(errors: Tensor) -> Iterator[tuple[str, str, int]]:
    """A few rows of each kind, with a name for each one's picture."""
    order, count = errors.argsort().tolist(), min(_PICTURES_OF_EACH_KIND, len(errors))
    for kind, first in {"typical": (len(order) - count) // 2, "worst": len(order) - count}.items():
        for number, row in enumerate(order[first : first + count], start=1):
            yield kind, f"{kind}_{number}", row
