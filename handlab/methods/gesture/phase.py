"""The base of the gesture networks' phases, which builds the network and scores it."""

from typing import Any

from torch import Tensor

from handlab.batches import SequenceBatch
from handlab.errors import InputError
from handlab.geometry.precision import full_precision
from handlab.methods.base import Phase
from handlab.methods.gesture.network import GestureNetwork
from handlab.methods.optimisation import Optimisation
from handlab.metrics.gestures import GestureAccuracy, PatientBest


class GesturePhase(Phase):
    """Logs `accuracy_14`, and for a network of 28 classes `accuracy_28` too, in percent.

    Validation also logs `best_accuracy`: what a run that kept its best epoch, and stopped early, would report.
    """

    network: GestureNetwork

    def __init__(self, kind: type[GestureNetwork], sizes: Any, weights: str | None, optimisation: Optimisation) -> None:
        super().__init__(optimisation)
        self.network = kind(sizes or kind.sizes(), is_sheared=False) if weights is None else kind.load(weights, sizes)
        self.is_pretrained = weights is not None
        self.scores, self.best = GestureAccuracy(), PatientBest()

    def configure_model(self) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not hasattr(data, "unshear"):
            raise InputError(f"{type(self).__name__} needs gestures: set --data to SHRECDataModule or DHGDataModule.")
        if not self.is_pretrained:
            self.network.is_sheared = not data.unshear
        elif self.network.is_sheared == data.unshear:
            raise InputError(f"These weights were trained with --data.unshear {str(not data.unshear).lower()}.")

    @full_precision
    def validation_step(self, batch: SequenceBatch) -> Tensor:
        """Returns each class's probability."""
        probabilities = self.network.probabilities(batch.joints_xyz_mm, batch.length)
        self.scores.update(probabilities, batch.label, batch.sample)
        return probabilities

    def finish_scores(self) -> dict[str, Tensor]:
        scores = self.scores.finish()
        if self.trainer.state.fn == "fit":
            self.best.note(scores[f"accuracy_{self.network.architecture.classes}"])
        return scores if self.trainer.testing else scores | {"best_accuracy": self.best.value}
