"""For depth frames: error curves, overlays, and predictions in the benchmark's own format."""

from collections.abc import Iterator
from typing import Any

from lightning import LightningModule, Trainer
from torch import Tensor

from datamodules.depth.base import DepthDataModule
from datamodules.formats.uvd import BENCHMARKS, write_result_file
from handlab.batches import DepthBatch
from handlab.metrics.joints import joint_errors
from handlab.training.evaluation.base import Caption, Columns, Evaluation, typical_and_worst
from handlab.training.evaluation.charts import charts_by_view
from handlab.viz.keypoints import Picture
from handlab.viz.overlays import draw_overlay


class DepthEvaluation(Evaluation):
    """For methods whose `test_step` returns each output's joints, by name, in the labels' skeleton, or nothing."""

    data_type = DepthDataModule

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_test_start(trainer, pl_module)
        self._figures: dict[str, Picture] | None = None

    def columns(self, batch: DepthBatch, outputs: Columns | None) -> Columns:
        if self._figures is None:
            self._figures = self.phase.pictures(batch)
        if not outputs or batch.joints_xyz_mm is None or batch.skeleton is None:
            return {}
        self._skeleton = batch.skeleton
        return {"view": batch.view, "truth": batch.joints_xyz_mm, **outputs}

    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        numbered = enumerate((self._figures or {}).items(), start=1)
        figures = [self.saved(picture, f"figure_{number}", caption) for number, (caption, picture) in numbered]
        if "truth" not in rows:
            return {"figures": figures}
        samples, views, truth = rows.pop("sample"), rows.pop("view").long(), rows.pop("truth")
        if protocol["data"] in BENCHMARKS:
            self._write_predictions(protocol["data"], rows | {"truth": truth}, views)
        return {
            "figures": figures,
            "charts": list(charts_by_view(rows, truth, views, self._skeleton)),
            "pictures": list(self._draw(samples, *next(iter(rows.items())), truth)),
        }

    def _draw(self, samples: Tensor, output: str, joints: Tensor, truth: Tensor) -> Iterator[Caption]:
        errors = joint_errors(joints, truth).nanmean(1)
        for kind, name, row in typical_and_worst(errors):
            sample = self.data.sample("test", int(samples[row]))
            (depth_mm, intrinsics, _), skeleton = sample.patch, self._skeleton
            picture = draw_overlay(depth_mm, intrinsics, joints[row].numpy(), skeleton, None, truth[row].numpy())
            yield self.saved(picture, name, f"{kind}: {errors[row]:.1f} mm ({output.upper()}, view {sample.view + 1})")

    def _write_predictions(self, dataset: str, joints: Columns, views: Tensor) -> None:
        for name, values in joints.items():
            for view in views.unique():
                write_result_file(self.folder / f"{name}_view{view + 1}.txt", dataset, values[views == view])
