"""The last phase of the CyCADA baseline (Hoffman et al., 2018): adversarial alignment of features."""

from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.batches import DepthBatch
from handlab.distributed import whole_batch
from handlab.geometry.render import Renderer
from handlab.hand.synthesis.sampler import Synthesis
from handlab.methods.augmentation import CropAugmentation
from handlab.methods.dsf.losses import SupervisedWeights
from handlab.methods.dsf.network import Architecture
from handlab.methods.dsf.phase import DSFPhase
from handlab.methods.optimisation import Optimisation
from handlab.nn.freezing import frozen, held

_CRITIC_WIDTH = 500


class FeatureAlignment(DSFPhase):
    """Moves the network's features on real frames towards those of a frozen copy on translated renders.

    Args:
        least_accuracy: The network learns only from batches on which the domain critic does better than this.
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
        least_accuracy: float = 0.6,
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
        self.least_accuracy = least_accuracy
        self.source = frozen(deepcopy(self.network))
        self.critic = nn.Sequential(
            nn.Linear(self.network.architecture.widths[-1], _CRITIC_WIDTH),
            nn.ReLU(),
            nn.Linear(_CRITIC_WIDTH, _CRITIC_WIDTH),
            nn.ReLU(),
            nn.Linear(_CRITIC_WIDTH, 2),
        )

    def training_step(self, batch: DepthBatch, batch_index: int) -> Tensor:
        self.require_frames(batch)
        rng, count = self.step_rng(batch_index), len(batch.depth_mm)
        hands, shown = self.render(count, rng)
        rendered = self.source(hands.crop, hands.window, shown)[-1].features
        real = self.network(*self.augmentation.crops(batch, self.network.crop_size, self.network.aimed, rng))[
            -1
        ].features

        is_real = torch.arange(2, device=self.device).repeat_interleave(count)
        verdicts = self.critic(torch.cat([rendered, real.detach()]))
        accuracy = whole_batch((verdicts.argmax(1) == is_real).float().view(2, count).T, rng.share).mean()
        with held(self.critic):
            confusion = F.cross_entropy(self.critic(real), is_real[:count])
        if self.is_logging_step:
            self.log("train/critic_accuracy", accuracy)
        return self.total_loss(
            {"critic": F.cross_entropy(verdicts, is_real), "confusion": confusion * (accuracy > self.least_accuracy)}
        )
