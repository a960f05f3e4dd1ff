"""The base of the phases that learn a depth dataset's joints from its labels."""

from dataclasses import fields
from typing import Any, ClassVar

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.methods.augmentation import CropAugmentation, plain_crops
from handlab.methods.base import Phase
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.optimisation import Optimisation
from handlab.metrics.depth_scores import JointScores


class SupervisedPhase(Phase):
    """Trains and scores a network of the class `kind` on labels.

    A new network is built once the DataModule says which joints it has, so a config serves every dataset.

    Args:
        network: Fields of a new network's architecture.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and joints.
        augmentation: How the crops vary.
        optimisation: Learning rate and schedule.
    """

    kind: ClassVar[type[DepthNetwork]]
    network: DepthNetwork

    def __init__(
        self,
        network: dict[str, Any] | None = None,
        weights: str | None = None,
        augmentation: CropAugmentation = CropAugmentation(),
        optimisation: Optimisation = Optimisation(),
    ) -> None:
        super().__init__(optimisation)
        if strays := set(network or ()) - {field.name for field in fields(self.kind.sizes)}:
            raise InputError(f"{self.kind.method} has no setting network.{min(strays)}.")
        self.sizes = None if network is None else self.kind.sizes(**network)
        self.augmentation, self.scores = augmentation, JointScores()
        if weights is not None:
            self.network = self.kind.load(weights, self.sizes)

    def configure_model(self) -> None:
        if not hasattr(self, "network"):
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            if getattr(data, "skeleton", None) is None:
                raise InputError(f"{type(self).__name__} needs labels: set --data to a dataset such as NYUDataModule.")
            self.network = self.kind(self.sizes or self.kind.sizes(), data.skeleton, data.cube_mm)

    def labelled_crops(self, batch: DepthBatch, rng: Rng) -> tuple[Tensor, CropWindow, Tensor]:
        """Augmented crops, their cameras, and their joints in xyz units, NaN where a joint has no label."""
        self.require_frames(batch)
        if batch.joints_xyz_mm is None or batch.skeleton != self.network.skeleton:
            raise InputError(
                f"This network learns from labels of the joints {self.network.skeleton.name}, "
                f"and the training frames have {batch.skeleton.name if batch.skeleton else 'none'}."
            )
        crop, window = self.augmentation.crops(batch, self.network.crop_size, self.network.aimed, rng)
        return crop, window, window.sensor_to_xyz(batch.joints_xyz_mm)

    @full_precision
    def validation_step(self, batch: DepthBatch) -> dict[str, Tensor]:
        """Returns the joints in the labels' skeleton and the sensor's frame."""
        self.require_frames(batch)
        if batch.joints_xyz_mm is None or batch.skeleton is None:
            raise InputError(f"{type(self).__name__} is scored against labels, and these frames have none.")
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        to_labels = crop.new_tensor(batch.skeleton.from_skeleton(self.network.skeleton))
        joints = to_labels @ window.xyz_to_sensor(self.network.locate(crop, window))
        self.scores.update(joints, batch.joints_xyz_mm, batch.view, batch.sample)
        return {"joints": joints}

    def finish_scores(self) -> dict[str, Tensor]:
        return self.scores.finish()
