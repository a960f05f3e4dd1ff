"""For gestures: confusion matrices, and the verdict on each sequence."""

from typing import Any

from torch import Tensor

from datamodules.gestures import GestureDataModule
from handlab.batches import SequenceBatch
from handlab.gestures import NAMES
from handlab.inference.gestures import write_gestures
from handlab.metrics.gestures import verdicts
from handlab.runs.evaluation.base import Columns, Evaluation
from handlab.viz.plots import confusion_picture


class GestureEvaluation(Evaluation):
    data_type = GestureDataModule

    def columns(self, batch: SequenceBatch, outputs: Tensor) -> Columns:
        return {"label": batch.label, "probabilities": outputs}

    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        trials, figures = self.data.splits.trials("test"), []
        write_gestures(self.folder, [trials[sample].folder for sample in rows["sample"]], rows["probabilities"])
        for classes, predicted, true in verdicts(rows["probabilities"], rows["label"].long()):
            counts = (true * classes + predicted).bincount(minlength=classes**2).view(classes, classes)
            picture = confusion_picture(counts.numpy(), NAMES[classes])
            figures.append(self.saved(picture, f"confusion_{classes}", f"Sequences, over {classes} classes."))
        return {"figures": figures}
