"""The base of the phases that train on colour crops."""

from typing import Any

from torch import Tensor

from handlab.batches import ImageBatch
from handlab.errors import InputError
from handlab.methods.base import Phase
from handlab.methods.heatmaps.colour_network import ColourArchitecture, ColourNetwork, Decoding
from handlab.methods.optimisation import Optimisation
from handlab.methods.stored import DESCRIPTION_KEY

_BEST_KEY = "best"


class CropPhase(Phase):
    """Builds the network and keeps the weights that validate best.

    Args:
        chosen_by: The validation score, for which higher is better, or None to keep the last weights.
    """

    network: ColourNetwork
    batch_type: type = ImageBatch

    def __init__(
        self,
        kind: type[ColourNetwork],
        sizes: ColourArchitecture | None,
        weights: str | None,
        backbone_weights: str,
        decoding: Decoding | None,
        optimisation: Optimisation,
        chosen_by: str | None,
    ) -> None:
        super().__init__(optimisation)
        self.network = kind(sizes or kind.sizes(), backbone_weights) if weights is None else kind.load(weights, sizes)
        self.network.decoding, self.chosen_by = decoding or self.network.decoding, chosen_by
        self._validated: dict[str, Tensor] = {}
        self._best: dict[str, Any] = {}

    def protocol(self) -> dict[str, Any]:
        sizes = self.network.architecture
        crop = {"crop_size": sizes.crop_size, "padding": sizes.padding, "backbone": sizes.backbone}
        return crop | vars(self.network.decoding) | self.network.history

    def configure_model(self) -> None:
        data, network = self.trainer.datamodule, self.network  # type: ignore[attr-defined]
        if getattr(data, "batch_type", None) is not self.batch_type or data.skeleton != network.skeleton:
            raise InputError(
                f"{type(self).__name__} needs a --data that gives {self.batch_type.__name__}es of the joints "
                f"{network.skeleton.name}, and {type(data).__name__} does not."
            )

    def on_train_start(self) -> None:
        self.network.history["checkpoint"] = "last"

    def on_validation_epoch_start(self) -> None:
        # By the time that the score is known, a weight average has been swapped out again.
        if self.chosen_by and self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self._validated = {name: value.to("cpu", copy=True) for name, value in self.network.state_dict().items()}

    def with_choice_and_costs(self, scores: dict[str, Tensor]) -> dict[str, Any]:
        """Note whether these are the best scores yet. A test's gain the network's size."""
        if self._validated and (score := float(scores[str(self.chosen_by)])) > self._best.get("score", -1):
            self._best = {"score": score, "epoch": self.current_epoch + 1, "tensors": self._validated}
        self._validated = {}
        return scores | (self.network.costs() if self.trainer.testing else {})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint[_BEST_KEY] = self._best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._best = checkpoint[_BEST_KEY]
        self.network.normalise_as(checkpoint[DESCRIPTION_KEY])

    def on_train_end(self) -> None:
        if self.chosen_by and self._best:
            self.network.load_state_dict(self._best["tensors"])
            self.network.history["checkpoint"] = f"epoch {self._best['epoch']}, by validation {self.chosen_by}"
        super().on_train_end()


def in_photo(crop_uv: Tensor, to_photo: Tensor) -> Tensor:
    """(B, K, 2) pixels of crops, in those of their photos."""
    return crop_uv @ to_photo[:, :, :2].mT + to_photo[:, None, :, 2]
