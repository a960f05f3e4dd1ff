"""CycleGAN's networks (Zhu et al., 2017), between rendered and real depth crops."""

from dataclasses import dataclass
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.errors import InputError, require_positive
from handlab.geometry.crops import BACKGROUND
from handlab.methods.network import Network


@dataclass(frozen=True)
class TranslatorArchitecture:
    """The defaults are the paper's.

    Attributes:
        crop_size: Pixels a side, as for the pose network that it will feed.
        aimed: Likewise.
        width: Channels of a generator's first layer. They double twice.
        blocks: Its residual blocks.
        corrects: A generator adds a correction to its input. Drawing it anew takes far more steps to learn.
        critic_width: Channels of a discriminator's first layer.
        critic_halvings: How often it halves the resolution. With fewer it judges smaller patches.
    """

    crop_size: int = 128
    aimed: bool = False
    width: int = 64
    blocks: int = 9
    corrects: bool = False
    critic_width: int = 64
    critic_halvings: int = 3

    def __post_init__(self) -> None:
        require_positive(width=self.width, critic_width=self.critic_width, critic_halvings=self.critic_halvings)
        if self.crop_size % 4 or self.crop_size >> self.critic_halvings < 4:
            raise InputError("network.crop_size must be a multiple of 4, and at least 4 after the critic's halvings.")


class _InstanceNorm(nn.InstanceNorm2d):
    """torch's puts the channels first. A batch of one is normalised alike, and keeps them last."""

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu:
            return super().forward(input)
        crops = [F.batch_norm(crop, None, None, training=True, eps=self.eps) for crop in input.split(1)]
        return crops[0] if len(crops) == 1 else torch.cat(crops)


class _Reflecting(nn.Conv2d):
    """`padding_mode="reflect"`, which under a CPU's autocast would go to float32 and back."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            padded = F.pad(input, [self.kernel_size[0] // 2] * 4, "reflect")
        return super().forward(padded)


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(
            _Reflecting(width, width, 3),
            _InstanceNorm(width),
            nn.ReLU(),
            _Reflecting(width, width, 3),
            _InstanceNorm(width),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class Generator(nn.Module):
    """From (B, S, S) normalised crops to others."""

    def __init__(self, sizes: TranslatorArchitecture) -> None:
        super().__init__()
        widths, self.corrects = [sizes.width, 2 * sizes.width, 4 * sizes.width], sizes.corrects
        self.body = nn.Sequential(_Reflecting(1, widths[0], 7), _InstanceNorm(widths[0]), nn.ReLU())
        for inputs, outputs in pairwise(widths):
            self.body.extend([nn.Conv2d(inputs, outputs, 3, 2, 1), _InstanceNorm(outputs), nn.ReLU()])
        self.body.extend(_Residual(widths[-1]) for _ in range(sizes.blocks))
        for inputs, outputs in pairwise(widths[::-1]):
            self.body.extend([nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1), _InstanceNorm(outputs), nn.ReLU()])
        self.output = _Reflecting(widths[0], 1, 7)

    def forward(self, crop: Tensor) -> Tensor:
        drawn = self.output(self.body(crop[:, None]))[:, 0].float()
        return (drawn + crop).clamp(-1, BACKGROUND) if self.corrects else drawn.tanh()


class Critic(nn.Sequential):
    """A score for each patch of (B, S, S) crops: 1 for genuine and 0 for translated."""

    def __init__(self, sizes: TranslatorArchitecture) -> None:
        widths = [sizes.critic_width << level for level in range(sizes.critic_halvings + 1)]
        super().__init__(nn.Conv2d(1, widths[0], 4, 2, 1), nn.LeakyReLU(0.2))
        for inputs, outputs in pairwise(widths):
            stride = 1 if outputs == widths[-1] else 2
            self.extend([nn.Conv2d(inputs, outputs, 4, stride, 1), _InstanceNorm(outputs), nn.LeakyReLU(0.2)])
        self.append(nn.Conv2d(widths[-1], 1, 4, 1, 1))

    def forward(self, crop: Tensor) -> Tensor:
        return super().forward(crop[:, None]).float()


class Translator(Network):
    """A generator for each direction and a discriminator for each domain. Later phases keep only `to_real`."""

    method, sizes = "dsf-translator", TranslatorArchitecture

    def __init__(self, architecture: TranslatorArchitecture | None = None) -> None:
        super().__init__(sizes := architecture or TranslatorArchitecture())
        self.to_real, self.to_rendered = Generator(sizes), Generator(sizes)
        self.real_critic, self.rendered_critic = Critic(sizes), Critic(sizes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.normal_(module.weight, std=0.02)
                nn.init.zeros_(module.get_parameter("bias"))
        self.to(memory_format=torch.channels_last)

    def require_fit(self, crop_size: int, aimed: bool, name: str) -> None:
        if (self.architecture.crop_size, self.architecture.aimed) != (crop_size, aimed):
            raise InputError(f"The translator and the pose network need the same crop_size and aimed: check {name}.")
