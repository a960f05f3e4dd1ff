"""The head that says what a crop shows. It is ours, and not the paper's."""

from enum import IntEnum

import torch
from torch import Tensor, nn

from handlab.geometry.precision import full_precision


class Shown(IntEnum):
    """What a crop shows. The pose branches only know right hands, so their answer for a left one is wrong."""

    NO_HAND = 0
    RIGHT = 1
    LEFT = 2


class CropClassifier(nn.Module):
    """Reads the encoder's features, and how far the two branches disagree, as they do about all but right hands."""

    def __init__(self, features: int, joints: int, width: int = 128) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features + joints, width), nn.SiLU(), nn.Linear(width, len(Shown)))

    @full_precision
    def forward(self, pooled: Tensor, disagreement_xyz: Tensor) -> Tensor:
        """(B, len(Shown)) logits."""
        doubt = (disagreement_xyz.detach().norm(dim=-1) / 0.02 + 0.2).log()
        return self.layers(torch.cat([pooled, doubt], dim=1))
