"""CPM's one phase."""

from handlab.methods.cpm.network import CPM, CPMArchitecture
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.phase import PAPERS_CHOICE, HeatmapPhase
from handlab.methods.optimisation import Optimisation


class CPMTraining(HeatmapPhase):
    """Trains and scores CPM, with the same target for every stage.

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
        network: CPMArchitecture | None = None,
        weights: str | None = None,
        backbone_weights: str = "imagenet",
        decoding: Decoding | None = None,
        optimisation: Optimisation = Optimisation(1e-4, weight_decay=0, drop_at=40 / 45, drop=0.5),
        chosen_by: str | None = PAPERS_CHOICE,
    ) -> None:
        super().__init__(CPM, network, weights, backbone_weights, decoding, optimisation, chosen_by)
