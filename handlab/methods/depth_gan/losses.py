"""The depth GAN's losses: pose, reconstruction, adversarial and style."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from timm.data import resolve_model_data_config
from timm.models import create_feature_extractor
from torch import Tensor, nn

from handlab.distributed import Share, own_rows, whole_batch
from handlab.errors import InputError
from handlab.geometry.crops import foreground
from handlab.methods.terms import Terms, masked_mean, weighted
from handlab.nn.backbones import imagenet_network
from handlab.nn.freezing import frozen

_WORST_PIXEL = 1.0


@dataclass(frozen=True)
class StyleTransfer:
    """The defaults are the paper's: VGG-19's relu1_1 to relu4_1 for style, and relu4_2 for content.

    Attributes:
        content: Weight of the distance between the features of a generated image and its real one.
        style: Weight of the distance between its Gram matrices and another real image's.
        variation: Weight of the total variation inside the hand.
        network: timm's name for the frozen network that gives those features.
        weights: Its weights: `imagenet`, `random` or a file.
        style_layers: Names of its modules.
        content_layer: Likewise. What comes after the last layer that is named is never run.
    """

    content: float = 1.0
    style: float = 5.0
    variation: float = 50.0
    network: str = "vgg19.tv_in1k"
    weights: str = "imagenet"
    style_layers: tuple[str, ...] = ("features.1", "features.6", "features.11", "features.20")
    content_layer: str = "features.22"


def reconstruction(generated: Tensor, real: Tensor) -> Tensor:
    """Each pixel's squared error is capped, so that a hole in the real image does not outweigh the rest."""
    return (generated - real).square().clamp_max(_WORST_PIXEL).mean()


def total_variation(generated: Tensor, real: Tensor) -> Tensor:
    """Between neighbours that are both on the real hand. The jump at the outline would otherwise be smeared."""
    hand = foreground(real)
    down = masked_mean(generated.diff(dim=1).square(), hand[:, 1:] & hand[:, :-1])
    return down + masked_mean(generated.diff(dim=2).square(), hand[..., 1:] & hand[..., :-1])


def pose_error(predicted: Tensor, true: Tensor) -> Tensor:
    return (predicted - true).square().sum((1, 2)).mean()


def verdict_error(logits: Tensor, is_real: bool) -> Tensor:
    return F.softplus(-logits if is_real else logits).mean()


class Appearance(NamedTuple):
    content: Tensor
    grams: list[Tensor]


class StyleLoss(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, settings: StyleTransfer) -> None:
        super().__init__()
        self.settings = settings
        network = imagenet_network(settings.network, settings.weights, "--model.style_transfer.weights")
        layers = list(dict.fromkeys([*settings.style_layers, settings.content_layer]))
        if unknown := set(layers) - dict(network.named_modules()).keys():
            raise InputError(f"{settings.network} has no layer {unknown.pop()}. Set style_layers and content_layer.")
        self.extractor = frozen(create_feature_extractor(network, layers).to(memory_format=torch.channels_last))
        config = resolve_model_data_config(network)
        self.register_buffer("mean", torch.tensor(config["mean"])[:, None, None], persistent=False)
        self.register_buffer("deviation", torch.tensor(config["std"])[:, None, None], persistent=False)

    def appearance(self, crop: Tensor) -> Appearance:
        picture = ((crop[:, None] + 1) / 2 - self.mean) / self.deviation
        features = self.extractor(picture.contiguous(memory_format=torch.channels_last))
        grams = [_gram(features[layer]) for layer in self.settings.style_layers]
        return Appearance(features[self.settings.content_layer].float(), grams)

    def wanted(self, real: Tensor, share: Share | None = None) -> Appearance:
        """Each real image's own content, with the style of its neighbour in the batch."""
        content, grams = self.appearance(real)
        return Appearance(content, [own_rows(whole_batch(gram, share).roll(1, 0), share) for gram in grams])

    def forward(self, generated: Tensor, real: Tensor, wanted: Appearance) -> Terms:
        found, settings = self.appearance(generated), self.settings

        def style() -> Tensor:
            pairs = zip(found.grams, wanted.grams, strict=True)
            return torch.stack([F.mse_loss(ours, theirs) for ours, theirs in pairs]).sum() / 2

        return weighted(
            content=(settings.content, lambda: F.mse_loss(found.content, wanted.content) / 2),
            style=(settings.style, style),
            variation=(settings.variation, lambda: total_variation(generated, real)),
        )


def _gram(features: Tensor) -> Tensor:
    """The sums are scaled before they are rounded, or float16 would overflow."""
    pixels = features.permute(0, 2, 3, 1).flatten(1, 2)
    return torch.baddbmm(pixels.new_zeros(()), pixels.mT, pixels, beta=0, alpha=1 / pixels[0].numel()).float()
