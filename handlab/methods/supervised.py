"""What the methods that learn a dataset's own joints from its labels share."""

from typing import Any

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.draws import Draws
from handlab.geometry.precision import full_precision
from handlab.methods.augmentation import CropAugmentation, plain_crops
from handlab.methods.base import Phase
from handlab.methods.optimisation import Optimisation
from handlab.methods.pose_network import PoseNetwork
from handlab.metrics.depth_scores import JointScores
from handlab.skeletons import SKELETONS


class SupervisedPhase(Phase):
    """A new network is built once the DataModule says which joints it has, so a config serves every dataset."""

    network: PoseNetwork

    def __init__(
        self,
        kind: type[PoseNetwork],
        sizes: Any,
        weights: str | None,
        augmentation: CropAugmentation,
        optimisation: Optimisation,
    ) -> None:
        super().__init__(optimisation)
        self.kind, self.sizes, self.augmentation, self.scores = kind, sizes, augmentation, JointScores()
        if weights is not None:
            self.network = kind.load(weights, sizes)

    def configure_model(self) -> None:
        if not hasattr(self, "network"):
            data = self.trainer.datamodule  # type: ignore[attr-defined]
            if getattr(data, "skeleton", None) is None:
                raise InputError(f"{type(self).__name__} needs labels: set --data to a dataset such as NYUDataModule.")
            self.network = self.kind(self.sizes or self.kind.sizes(), data.skeleton, data.cube_mm)

    def labelled_crops(self, batch: DepthBatch, draws: Draws) -> tuple[Tensor, CropWindow, Tensor]:
        """Augmented crops, their cameras, and their joints in xyz units."""
        self.require_frames(batch)
        if batch.joints_xyz_mm is None or batch.skeleton != self.network.skeleton.name:
            raise InputError(
                f"This network learns from labels of the joints {self.network.skeleton.name}, "
                f"and the training frames have {batch.skeleton or 'none'}."
            )
        crop, window = self.augmentation.crops(batch, self.network.crop_size, self.network.aimed, draws)
        return crop, window, window.sensor_to_xyz(batch.joints_xyz_mm)

    @full_precision
    def validation_step(self, batch: DepthBatch) -> dict[str, Tensor]:
        """Returns the joints in the labels' skeleton and the sensor's frame."""
        self.require_frames(batch)
        if batch.joints_xyz_mm is None or batch.skeleton is None:
            raise InputError(f"{type(self).__name__} is scored against labels, and these frames have none.")
        crop, window = plain_crops(batch, self.network.crop_size, self.network.aimed)
        to_labels = crop.new_tensor(SKELETONS[batch.skeleton].from_skeleton(self.network.skeleton))
        joints = to_labels @ window.xyz_to_sensor(self.network.locate(crop, window))
        self.scores.update(joints, batch.joints_xyz_mm, batch.view, batch.sample)
        return {"joints": joints}

    def finish_scores(self) -> dict[str, Tensor]:
        return self.scores.finish()
