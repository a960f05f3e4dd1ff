"""Training heatmaps on labelled crops, and scoring them by PCK."""

from typing import Any

from torch import Tensor

from handlab.batches import ImageBatch
from handlab.geometry.precision import full_precision
from handlab.methods.heatmaps.colour_network import ColourArchitecture, Decoding
from handlab.methods.heatmaps.crop_phase import CropPhase
from handlab.methods.heatmaps.network import HeatmapNetwork, Maps
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms
from handlab.metrics import PCK

PAPERS_CHOICE = "pck_0.10"


class HeatmapPhase(CropPhase):
    """Logs the PCK at each threshold, as `pck_0.04`, and their mean as `pck`."""

    network: HeatmapNetwork

    def __init__(
        self,
        kind: type[HeatmapNetwork],
        sizes: ColourArchitecture | None,
        weights: str | None,
        backbone_weights: str,
        decoding: Decoding | None,
        optimisation: Optimisation,
        chosen_by: str | None,
    ) -> None:
        super().__init__(kind, sizes, weights, backbone_weights, decoding, optimisation, chosen_by)
        self.scores = PCK()

    def protocol(self) -> dict[str, Any]:
        return super().protocol() | {"normaliser": self.scores.normaliser}

    def loss_terms(self, maps: Maps, batch: ImageBatch) -> Terms:
        return {"keypoints": self.squared_error(maps, batch)}

    def squared_error(self, maps: Maps, batch: ImageBatch) -> Tensor:
        """Summed over stages and labelled joints, and averaged over images and cells, as CPM's is."""
        errors = (maps.heatmaps - self.network.codec.encode(batch.joints_uv)[:, None]).square().mean((3, 4))
        return (errors.sum(1) * batch.labelled).sum(1).mean()

    def training_step(self, batch: ImageBatch, batch_index: int) -> Tensor:
        return self.total_loss(self.loss_terms(self.network(batch.pixels), batch))

    @full_precision
    def validation_step(self, batch: ImageBatch) -> Tensor:
        """Returns the joints in the crops' pixels."""
        joints_uv, _ = self.network.locate(batch.pixels)
        self.scores.update(joints_uv, batch.joints_uv, batch.labelled, batch.head_px, batch.sample)
        return joints_uv

    def finish_scores(self) -> dict[str, Tensor]:
        percentages = self.scores.finish().view(-1)
        scores = {f"pck_{limit:.2f}": value for limit, value in zip(self.scores.thresholds, percentages, strict=True)}
        return self.with_choice_and_costs(scores | {"pck": percentages.mean()})
