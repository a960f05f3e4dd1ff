"""The last phase of the CyCADA baseline (Hoffman et al., 2018): adversarial alignment of features."""

from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.batches import DepthBatch
from handlab.distributed import whole_batch
from handlab.methods.dsf.adaptation import Adaptation
from handlab.nn.freezing import frozen, held

_CRITIC_WIDTH = 500


class FeatureAlignment(Adaptation):
    """Moves the network's features on real frames towards those of a frozen copy on translated renders.

    Args:
        least_accuracy: The network learns only from batches on which the domain critic does better than this.
    """

    def __init__(self, least_accuracy: float = 0.6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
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
        draws, count = self.step_draws(batch_index), len(batch.depth_mm)
        hands, shown = self.render(count, draws)
        rendered = self.source(hands.crop, hands.window, shown)[-1].features
        real = self.network(*self.real_crops(batch, draws))[-1].features

        is_real = torch.arange(2, device=self.device).repeat_interleave(count)
        verdicts = self.critic(torch.cat([rendered, real.detach()]))
        accuracy = whole_batch((verdicts.argmax(1) == is_real).float().view(2, count).T, draws.share).mean()
        with held(self.critic):
            confusion = F.cross_entropy(self.critic(real), is_real[:count])
        if self.is_logging_step:
            self.log("train/critic_accuracy", accuracy)
        return self.total_loss(
            {"critic": F.cross_entropy(verdicts, is_real), "confusion": confusion * (accuracy > self.least_accuracy)}
        )
