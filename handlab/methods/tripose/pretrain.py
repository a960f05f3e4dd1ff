"""TriPose-Net's first phase: 2D keypoints, from labelled photos."""

from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.phase import HeatmapPhase
from handlab.methods.optimisation import Optimisation
from handlab.methods.tripose.network import TriPose2D, TriPoseArchitecture
from handlab.metrics import PCKh

SCHEDULE = Optimisation(weight_decay=0, drop_at=90 / 140, drop_again_at=120 / 140)


class TriPosePretrain(HeatmapPhase):
    """Trains the 2D network, and logs its PCKh at half the head size as `pck`.

    Args:
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes the sizes.
        backbone_weights: Of a new network: `imagenet`, `random` or a file.
        decoding: How maps become keypoints; by default, as the weights were stored.
        optimisation: Learning rate and schedule.
    """

    def __init__(
        self,
        network: TriPoseArchitecture | None = None,
        weights: str | None = None,
        backbone_weights: str = "imagenet",
        decoding: Decoding | None = None,
        optimisation: Optimisation = SCHEDULE,
    ) -> None:
        super().__init__(TriPose2D, network, weights, backbone_weights, decoding, optimisation, None)
        self.scores = PCKh(TriPose2D.skeleton)
