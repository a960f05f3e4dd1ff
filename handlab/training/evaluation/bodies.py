"""For 3D body joints: each joint's error, and skeletons from three sides."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from datamodules.multiview.humaneva import HumanEvaDataModule
from handlab.batches import BodyBatch
from handlab.metrics.bodies import aligned_errors
from handlab.training.evaluation.base import Caption, Columns, Evaluation, typical_and_worst
from handlab.viz.bodies import with_other_sides
from handlab.viz.keypoints import draw_keypoints


class BodyEvaluation(Evaluation):
    data_type = HumanEvaDataModule

    def columns(self, batch: BodyBatch, outputs: Tensor) -> Columns:
        return {"found_uv": outputs[..., :2], "found": outputs[..., 2:], "true": batch.joints_xyz_mm}

    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        errors = aligned_errors(rows["found"], rows["true"], "root")
        labels = {"title": "Root-relative error of each joint", "kind": "bars", "y_label": "error (mm)"}
        chart = labels | {"x": list(self.data.skeleton.joints), "y": errors.mean(0).tolist(), "frames": len(errors)}
        return {"charts": [chart], "pictures": list(self._draw(rows, errors.mean(1)))}

    def _draw(self, rows: Columns, errors: Tensor) -> Iterator[Caption]:
        crops, skeleton = self.data.crops("test"), self.data.skeleton
        for kind, name, row in typical_and_worst(errors):
            crop = crops[int(rows["sample"][row])]
            picture = draw_keypoints(
                crop.pixels, rows["found_uv"][row].numpy(), skeleton, true_uv=crop.joints_uvd[:, :2]
            )
            picture = with_other_sides(picture, rows["found"][row].numpy(), skeleton, crop.joints_xyz_mm)
            yield self.saved(picture, name, f"{kind}: {errors[row]:.0f} mm ({crop.sequences[crop.sequence]})")
