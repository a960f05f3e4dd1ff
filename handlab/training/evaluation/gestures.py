"""For gestures: confusion matrices, and the verdict on each sequence."""

from typing import Any

from torch import Tensor

from datamodules.gestures.skeletons import GestureDataModule
from handlab.batches import SequenceBatch
from handlab.gestures import NAMES
from handlab.metrics.gestures import verdicts
from handlab.outputs.tables import GESTURES_NAME, gesture_row, gestures_table
from handlab.training.evaluation.base import Columns, Evaluation
from handlab.viz.plots import confusion_picture


class GestureEvaluation(Evaluation):
    data_type = GestureDataModule

    def columns(self, batch: SequenceBatch, outputs: Tensor) -> Columns:
        return {"label": batch.label, "probabilities": outputs}

    def findings(self, rows: Columns, protocol: dict[str, Any]) -> dict[str, Any]:
        trials, figures = self.data.splits.trials("test"), []
        with gestures_table(self.folder / GESTURES_NAME) as table:
            for sample, shares in zip(rows["sample"], rows["probabilities"], strict=True):
                table.writerow(gesture_row(trials[sample].folder, NAMES[len(shares)][shares.argmax()], shares.max()))
        for classes, predicted, true in verdicts(rows["probabilities"], rows["label"].long()):
            counts = (true * classes + predicted).bincount(minlength=classes**2).view(classes, classes)
            picture = confusion_picture(counts.numpy(), NAMES[classes])
            figures.append(self.saved(picture, f"confusion_{classes}", f"Sequences, over {classes} classes."))
        return {"figures": figures}
