"""NSRM's one phase."""

import torch.nn.functional as F

from handlab.batches import ImageBatch
from handlab.errors import require_positive
from handlab.methods.heatmaps.colour_network import Decoding
from handlab.methods.heatmaps.network import Maps
from handlab.methods.heatmaps.phase import PAPERS_CHOICE, HeatmapPhase
from handlab.methods.nsrm.network import NSRM, NSRMArchitecture
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms, weighted

_MASK_WEIGHTS = {
    ("ldm", "g1"): (1.0, 0.0),
    ("ldm", "g1_6"): (0.2, 0.04),
    ("lpm", "g1"): (0.5, 0.0),
    ("lpm", "g1_6"): (0.1, 0.02),
}


class NSRMTraining(HeatmapPhase):
    """Trains and scores NSRM. The masks count for less and less as training goes on.

    Args:
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder. It fixes the sizes.
        backbone_weights: Of a new network: `imagenet`, `random` or a file.
        decoding: How maps become keypoints; by default, as the weights were stored.
        optimisation: Learning rate and schedule.
        chosen_by: Keep the weights of the epoch with the best such validation score, or with null the last.
        mask_weights: Of the whole hand's mask and of the six parts'; by default the authors' for this kind.
        decay_epochs: Both fall tenfold as every epoch with a multiple of this number starts.
    """

    network: NSRM

    def __init__(
        self,
        network: NSRMArchitecture | None = None,
        weights: str | None = None,
        backbone_weights: str = "imagenet",
        decoding: Decoding | None = None,
        optimisation: Optimisation = Optimisation(1e-4, weight_decay=0, drop_at=1),
        chosen_by: str | None = PAPERS_CHOICE,
        mask_weights: tuple[float, float] | None = None,
        decay_epochs: int = 20,
    ) -> None:
        super().__init__(NSRM, network, weights, backbone_weights, decoding, optimisation, chosen_by)
        require_positive(decay_epochs=decay_epochs)
        sizes = self.network.architecture
        self.mask_weights, self.decay_epochs = mask_weights or _MASK_WEIGHTS[sizes.mask, sizes.groups], decay_epochs

    def loss_terms(self, maps: Maps, batch: ImageBatch) -> Terms:
        assert maps.masks is not None
        targets, is_known = self.network.limbs.encode(self.network.codec.to_cells(batch.joints_uv), batch.labelled)
        logits = maps.masks.float()
        entropy = F.binary_cross_entropy_with_logits(logits, targets[:, None].expand_as(logits), reduction="none")
        by_mask = (entropy.mean((3, 4)).sum(1) * is_known).mean(0)
        whole, parts = (weight * 0.1 ** ((self.current_epoch + 1) // self.decay_epochs) for weight in self.mask_weights)
        masks = weighted(hand_mask=(whole, lambda: by_mask[0]), part_masks=(parts, by_mask[1:].sum))
        return super().loss_terms(maps, batch) | masks
