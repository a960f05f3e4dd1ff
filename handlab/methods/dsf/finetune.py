"""DSF's last phase: learning from unlabelled depth, steadied by rendered hands."""

from functools import partial

from torch import Tensor

from handlab.batches import DepthBatch
from handlab.geometry.render import Renderer
from handlab.geometry.rng import Rng
from handlab.hand import HandMesh
from handlab.hand.model.spheres import HandSpheres
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.dsf import losses
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.network import Architecture
from handlab.methods.dsf.phase import DSFPhase
from handlab.methods.dsf.self_supervision import RealLosses, SelfSupervision
from handlab.methods.optimisation import Optimisation
from handlab.methods.terms import Terms, summed, weighted
from handlab.nn.freezing import fix_statistics


class DSFFinetune(DSFPhase):
    """Fine-tunes a pre-trained DSF network on depth frames. It never reads their labels.

    Args:
        self_supervised: Weights and settings of the losses on those frames.
        fixed_statistics: Batch normalisation keeps pre-training's statistics. A short recording's frames are so
            alike that a network trained on their own fits worse when it is tested on the running ones.
        augmentation: How the frames' crops vary.
        network: Sizes of a new network; the paper's by default.
        weights: Start from this weights file, checkpoint or run folder, or `packaged`. It fixes sizes and hand.
        mano: Path of MANO_RIGHT.pkl, for a new network that predicts it in place of the open hand.
        renderer: What draws depth.
        synthesis: How the rendered hands vary.
        supervised: Weights of the losses on them.
        optimisation: Learning rate and schedule.
        translator: Weights of a translator, which stays frozen, to pass the rendered hands through.
        wider_shapes: A new network's hand can also vary in plumpness and in each digit's length.
        self_intersection: Also score the meshes' self-intersection volume, which takes longer than all the rest.
    """

    def __init__(
        self,
        self_supervised: SelfSupervision = SelfSupervision(),
        fixed_statistics: bool = False,
        augmentation: CropAugmentation = CropAugmentation(),
        network: Architecture | None = None,
        weights: str | None = None,
        mano: str | None = None,
        renderer: Renderer = "native",
        synthesis: Synthesis = Synthesis(),
        supervised: SupervisedWeights = SupervisedWeights(),
        optimisation: Optimisation = Optimisation(),
        translator: str | None = None,
        wider_shapes: bool = False,
        self_intersection: bool = False,
    ) -> None:
        super().__init__(
            network,
            weights,
            mano,
            renderer,
            synthesis,
            supervised,
            optimisation,
            translator,
            wider_shapes,
            self_intersection,
        )
        self.augmentation = augmentation
        if fixed_statistics:
            fix_statistics(self.network)
        self.self_supervised = self_supervised
        self.spheres = HandSpheres(self.network.hand)
        self.real_losses = RealLosses(self.network, self.spheres, self_supervised, self.supervised)

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        self.require_frames(batch)
        terms, accepted = self.loss_terms(batch, self.step_rng(batch_index))
        if self.is_logging_step:
            self.log("train/m2p_accepted", accepted)
        return self.total_loss(terms)

    def loss_terms(self, batch: DepthBatch, rng: Rng) -> tuple[Terms, Tensor]:
        """Every weighted term, and the share of real joints that M2P accepts."""
        # The two domains pass through the network apart, so that each has its own batch statistics.
        rendered_terms = self._rendered_terms(len(batch.depth_mm), rng)
        crop, window = self.augmentation.crops(batch, self.network.crop_size, self.network.aimed, rng)
        real_terms, accepted = self.real_losses(self.network(crop, window), crop, window, rng)
        return rendered_terms | real_terms, accepted

    def _rendered_terms(self, count: int, rng: Rng) -> Terms:
        terms, estimates, window = self.learn_from_renders(count, rng)
        settings = self.self_supervised

        def collision(mesh: HandMesh) -> Tensor:
            radii_mm = losses.sphere_radii_mm(self.spheres, mesh, window)
            return losses.collision(self.spheres, mesh.joints, radii_mm, window, settings.collision_gate)

        collisions = (
            weighted(rendered_collision=(settings.collision, partial(collision, estimate.hand.mesh)))
            for estimate in estimates
        )
        return summed([terms, *collisions])
