"""AWR's one phase."""

import torch
from torch import Tensor

from handlab.batches import DepthBatch
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.awr.network import AWRArchitecture, AWRNetwork
from handlab.methods.optimisation import Optimisation
from handlab.methods.supervised import SupervisedPhase
from handlab.methods.terms import filled, huber, weighted


class AWRTraining(SupervisedPhase):
    """Trains and scores AWR on a labelled dataset.

    Args:
        network: Sizes of a new network; ResNet-18 by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes sizes and joints.
        pixel: Weight of the loss on the maps.
        joint: Weight of the loss on the decoded joints.
        augmentation: How the crops vary.
        optimisation: Learning rate and schedule.
    """

    kind = AWRNetwork
    network: AWRNetwork

    def __init__(
        self,
        network: AWRArchitecture | None = None,
        weights: str | None = None,
        pixel: float = 1.0,
        joint: float = 100.0,
        augmentation: CropAugmentation = CropAugmentation(scale=0.1),
        optimisation: Optimisation = Optimisation(weight_decay=0, drop_at=0.75),
    ) -> None:
        super().__init__(vars(network) if network else None, weights, augmentation, optimisation)
        self.pixel, self.joint = pixel, joint

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        crop, window, joints_xyz = self.labelled_crops(batch, self.step_rng(batch_index))
        codec, joints_uvd, maps = self.network.codec, window.xyz_to_uvd(joints_xyz), self.network(crop)
        is_gap, decoded = joints_uvd[..., 0].isnan(), codec.decode(maps, crop)
        gaps = torch.cat([is_gap.repeat_interleave(3, 1), is_gap], 1)[..., None, None]
        targets = maps.detach().where(gaps, codec.encode(joints_uvd.nan_to_num(), crop))
        terms = weighted(
            pixel=(self.pixel, lambda: huber(maps, targets)),
            joint=(self.joint, lambda: huber(decoded, filled(joints_uvd, decoded))),
        )
        return self.total_loss(terms)
