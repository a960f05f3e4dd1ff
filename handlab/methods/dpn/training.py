"""DPN's one phase."""

from handlab.batches import ImageBatch
from handlab.methods.dpn.network import DPN, DPNArchitecture
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.network import Maps
from handlab.methods.heatmaps.phase import PAPERS_CHOICE, HeatmapPhase
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms

_LOSS_SCALE = 35


class DPNTraining(HeatmapPhase):
    """Trains and scores DPN, with the same target for every stage.

    Args:
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes the sizes.
        backbone_weights: Of a new network: `imagenet`, `random` or a file.
        decoding: How maps become keypoints; by default, as the weights were stored.
        optimisation: Learning rate and schedule.
        chosen_by: Keep the weights of the epoch with the best such validation score, or with null the last.
    """

    def __init__(
        self,
        network: DPNArchitecture | None = None,
        weights: str | None = None,
        backbone_weights: str = "imagenet",
        decoding: Decoding | None = None,
        optimisation: Optimisation = Optimisation(1e-4, drop_at=1),
        chosen_by: str | None = PAPERS_CHOICE,
    ) -> None:
        super().__init__(DPN, network, weights, backbone_weights, decoding, optimisation, chosen_by)

    def loss_terms(self, maps: Maps, batch: ImageBatch) -> Terms:
        _, stages, joints, *_ = maps.heatmaps.shape
        return {"keypoints": self.squared_error(maps, batch) * (_LOSS_SCALE / (stages * joints))}
