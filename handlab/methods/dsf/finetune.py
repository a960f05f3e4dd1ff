"""DSF's last phase: learning from unlabelled depth, steadied by rendered hands."""

from functools import partial
from typing import Any

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.geometry.draws import Draws
from handlab.hand import HandMesh
from handlab.hand.spheres import HandSpheres
from handlab.methods.dsf import losses
from handlab.methods.dsf.adaptation import Adaptation
from handlab.methods.dsf.self_supervision import RealLosses, SelfSupervision
from handlab.methods.terms import Terms, summed, weighted
from handlab.nn.freezing import fix_statistics


class DSFFinetune(Adaptation):
    """Fine-tunes a pre-trained DSF network on depth frames. It never reads their labels.

    Args:
        self_supervised: Weights and settings of the losses on those frames.
        fixed_statistics: Batch normalisation keeps pre-training's statistics. A short recording's frames are so
            alike that a network trained on their own fits worse when it is tested on the running ones.
    """

    def __init__(
        self, self_supervised: SelfSupervision = SelfSupervision(), fixed_statistics: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if fixed_statistics:
            fix_statistics(self.network)
        self.self_supervised = self_supervised
        self.spheres = HandSpheres(self.network.hand)
        self.real_losses = RealLosses(self.network, self.spheres, self_supervised, self.supervised)

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        self.require_frames(batch)
        terms, accepted = self.loss_terms(batch, self.step_draws(batch_index))
        if self.is_logging_step:
            self.log("train/m2p_accepted", accepted)
        return self.total_loss(terms)

    def loss_terms(self, batch: DepthBatch, draws: Draws) -> tuple[Terms, Tensor]:
        """Every weighted term, and the share of real joints that M2P accepts."""
        # The two domains pass through the network apart, so that each has its own batch statistics.
        rendered_terms = self._rendered_terms(len(batch.depth_mm), draws)
        crop, window = self.real_crops(batch, draws)
        real_terms, accepted = self.real_losses(self.network(crop, window), crop, window, draws)
        return rendered_terms | real_terms, accepted

    def _rendered_terms(self, count: int, draws: Draws) -> Terms:
        terms, estimates, window = self.learn_from_renders(count, draws)
        settings = self.self_supervised

        def collision(mesh: HandMesh) -> Tensor:
            radii_mm = losses.sphere_radii_mm(self.spheres, mesh, window)
            return losses.collision(self.spheres, mesh.joints, radii_mm, window, settings.collision_gate)

        collisions = (
            weighted(rendered_collision=(settings.collision, partial(collision, estimate.hand.mesh)))
            for estimate in estimates
        )
        return summed([terms, *collisions])
