"""For 2D keypoints: PCK curves and overlays."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor

from datamodules.rgb.base import ImageDataModule
from handlab.batches import ImageBatch
from handlab.metrics import PCK
from handlab.metrics.keypoints import tight_box_side
from handlab.training.evaluation.base import Caption, Columns, Evaluation, typical_and_worst
from handlab.training.evaluation.charts import Chart
from handlab.viz.keypoints import draw_keypoints

_CURVE_POINTS = 40
_LENGTHS = {"tight_box": "the tight box", "head": "the head size"}


class ImageEvaluation(Evaluation):
    data_type = ImageDataModule

    def columns(self, batch: ImageBatch, outputs: Tensor) -> Columns:
        length = tight_box_side(batch.joints_uv, batch.labelled) if batch.head_px is None else batch.head_px
        return {"found": outputs, "true": batch.joints_uv, "labelled": batch.labelled.float(), "length": length}

    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        scores = self.phase.scores
        return {"charts": list(self._charts(rows, scores)), "pictures": list(self._draw(rows, scores))}

    def _charts(self, rows: Columns, scores: PCK) -> Iterator[Chart]:
        limit, head_px = max(scores.thresholds), rows["length"] if scores.normaliser == "head" else None
        thresholds = [2 * limit * point / _CURVE_POINTS for point in range(_CURVE_POINTS + 1)]
        curve = PCK(thresholds, scores.normaliser, scores.ignored, sync_on_compute=False)
        curve.update(rows["found"], rows["true"], rows["labelled"], head_px)
        labels = {"title": "PCK", "kind": "line", "x_label": f"threshold, as a share of {_LENGTHS[scores.normaliser]}"}
        values = {"x": thresholds, "y": curve.compute().tolist(), "frames": len(rows["sample"])}
        yield labels | {"y_label": "% within it"} | values

        percentages, counts = curve.by_joint()
        labels = {"title": f"PCK at {limit:g} of each joint", "kind": "bars", "y_label": "% within it"}
        names = list(self.data.skeleton.joints)
        yield labels | {"x": names, "y": percentages[_CURVE_POINTS // 2].tolist(), "frames": counts.tolist()}

    def _draw(self, rows: Columns, scores: PCK) -> Iterator[Caption]:
        crops, found, labelled = self.data.crops("test"), rows["found"], rows["labelled"]
        errors = ((found - rows["true"]).norm(dim=-1) * labelled).sum(1) / labelled.sum(1) / rows["length"]
        for kind, name, row in typical_and_worst(errors):
            crop = crops[int(rows["sample"][row])]
            true_uv = crop.joints_uv[crop.labelled]
            picture = draw_keypoints(crop.pixels, found[row].numpy(), crops.skeleton, true_uv=true_uv)
            yield self.saved(picture, name, f"{kind}: {errors[row]:.3f} of {_LENGTHS[scores.normaliser]}")
