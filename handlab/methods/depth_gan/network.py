"""The generator, and the stem that the real-or-fake head and ResNet-Hand share."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, Self

import torch
from timm.layers import BatchNormAct2d, create_conv2d
from timm.models.resnetv2 import DownsampleConv, PreActBottleneck
from torch import Tensor, nn

from handlab.distributed import Share, whole_batch
from handlab.errors import InputError, require_positive
from handlab.geometry import CropWindow
from handlab.geometry.precision import full_precision
from handlab.geometry.rng import Rng
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.stored import StoredNetwork
from handlab.skeletons import Skeleton

Look = Literal["untrained", "smooth", "styled"]
_SMALLEST = 4  # side of the map that the generator starts from and the critic ends at
_NEAR_BACKGROUND, _SOLID_BELOW = 0.8, 0.85  # in crop units
_POSE_EMBEDDING, _CRITIC_HIDDEN = 128, 256


@dataclass(frozen=True)
class GANArchitecture:
    """The defaults are the paper's, as far as it gives them.

    Attributes:
        crop_size: Pixels a side, a power of two.
        aimed: Turn each crop's camera towards the hand.
        generator_width: Channels of each of the generator's layers.
        noise_size: Random numbers that the generator takes beside the pose. With none, a pose has one image.
        stem: `strided` is the paper's text read literally, which leaves ResNet-Hand a map of one cell.
        stem_width: Channels of the shared stem and of the real-or-fake head.
        conditional: That head also sees the pose.
        widths: Channels of each of ResNet-Hand's stages, which each halve the resolution.
        blocks: Bottleneck blocks in each stage.
        hidden: Units of its two fully connected layers.
        dropout: After each of them.
    """

    crop_size: int = 128
    aimed: bool = False
    generator_width: int = 32
    noise_size: int = 0
    stem: Literal["plain", "strided"] = "plain"
    stem_width: int = 32
    conditional: bool = True
    widths: tuple[int, ...] = (64, 128, 256, 256)
    blocks: int = 5
    hidden: int = 1024
    dropout: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "widths", tuple(self.widths))  # JSON and YAML give lists
        require_positive(blocks=self.blocks, hidden=self.hidden, widths=len(self.widths))
        if self.crop_size.bit_count() != 1 or self.stem_size < 2 * _SMALLEST:
            raise InputError("network.crop_size must be a power of two that leaves the stem a map of at least 8.")

    @property
    def stem_size(self) -> int:
        return self.crop_size // (2 if self.stem == "plain" else 8)


def _leaky_block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - stride) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True))


def _doublings(size: int) -> int:
    return (size // _SMALLEST).bit_length() - 1


def _start_small(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d | nn.ConvTranspose2d):
            nn.init.trunc_normal_(layer.weight, std=0.01, a=-0.01, b=0.01)


class Generator(nn.Module):
    """From (B, K, 3) joints in xyz units to (B, S, S) normalised crops.

    Attributes:
        placement: Where training saw hands: their mean joint in xyz units, then the crops' distance in mm.
    """

    placement: Tensor

    def __init__(self, sizes: GANArchitecture, joints: int) -> None:
        super().__init__()
        width, self.noise_size = sizes.generator_width, sizes.noise_size
        self.from_pose = nn.Sequential(
            nn.Linear(3 * joints + sizes.noise_size, width * _SMALLEST**2, bias=False),
            nn.BatchNorm1d(width * _SMALLEST**2),
            nn.ReLU(),
            nn.Unflatten(1, (width, _SMALLEST, _SMALLEST)),
        )
        self.body = nn.Sequential()
        for _ in range(_doublings(sizes.crop_size) - 1):
            doubling = nn.ConvTranspose2d(width, width, 6, 2, 2, bias=False)
            self.body.extend([doubling, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
        self.output = nn.ConvTranspose2d(width, 1, 6, 2, 2)
        _start_small(self)
        nn.init.constant_(self.output.get_parameter("bias"), _NEAR_BACKGROUND)
        self.register_buffer("placement", torch.zeros(4))

    def forward(self, joints_xyz: Tensor, rng: Rng) -> Tensor:
        code = torch.cat([joints_xyz.flatten(1), rng.normal(1, len(joints_xyz), self.noise_size)], dim=1)
        features = self.from_pose(code).contiguous(memory_format=torch.channels_last)
        return self.output(self.body(features))[:, 0].float().tanh()

    def note_placement(self, joints_xyz: Tensor, window: CropWindow, share: Share | None = None) -> None:
        seen = whole_batch(torch.cat([joints_xyz.mean(1), window.centre_xyz_mm[:, 2:]], dim=1), share).mean(0)
        self.placement.lerp_(seen, torch.where(self.placement[3] > 0, 0.01, 1))


def cleared(generated: Tensor) -> Tensor:
    """With the background exactly 1. tanh only approaches it, which would give every image away. Gradients pass."""
    return torch.where(generated < _SOLID_BELOW, generated, 1 + (generated - generated.detach()))


class Critic(nn.Module):
    """(B,) logits that the stem's features are of a real image of these joints."""

    def __init__(self, sizes: GANArchitecture, joints: int) -> None:
        super().__init__()
        width = sizes.stem_width
        self.body = nn.Sequential(*(_leaky_block(width, width, 6, 2) for _ in range(_doublings(sizes.stem_size))))
        self.from_pose = nn.Linear(3 * joints, _POSE_EMBEDDING) if sizes.conditional else None
        inputs = width * _SMALLEST**2 + _POSE_EMBEDDING * sizes.conditional
        self.verdict = nn.Sequential(nn.Linear(inputs, _CRITIC_HIDDEN), nn.LeakyReLU(0.2), nn.Linear(_CRITIC_HIDDEN, 1))
        _start_small(self)

    def forward(self, features: Tensor, joints_xyz: Tensor) -> Tensor:
        evidence = self.body(features).flatten(1)
        if self.from_pose is not None:
            evidence = torch.cat([evidence, self.from_pose(joints_xyz.flatten(1))], dim=1)
        return self.verdict(evidence)[:, 0].float()


class ResNetHand(nn.Module):
    """From the stem's features to (B, K, 3) joints in xyz units."""

    def __init__(self, sizes: GANArchitecture, joints: int) -> None:
        super().__init__()
        self.body, inputs = nn.Sequential(), sizes.stem_width
        block = partial(PreActBottleneck, conv_layer=create_conv2d, norm_layer=BatchNormAct2d)
        for width in sizes.widths:
            self.body.append(block(inputs, width, stride=2, proj_layer=DownsampleConv))
            self.body.extend(block(width, width) for _ in range(sizes.blocks - 1))
            inputs = width
        self.body.extend([BatchNormAct2d(inputs), nn.Flatten()])
        cells = max(sizes.stem_size >> len(sizes.widths), 1) ** 2
        for features in (inputs * cells, sizes.hidden):
            self.body.extend([nn.Linear(features, sizes.hidden), nn.ReLU(), nn.Dropout(sizes.dropout)])
        self.output = nn.Linear(sizes.hidden, 3 * joints)
        for layer in self.body.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        nn.init.normal_(self.output.weight, std=0.001)

    def forward(self, features: Tensor) -> Tensor:
        return full_precision(self.output)(self.body(features)).unflatten(1, (-1, 3))


class DepthGAN(DepthNetwork):
    """All four parts. Finding joints takes only the stem and the regressor.

    Attributes:
        look: What the generator has been trained to draw.
    """

    method, sizes = "depth-gan", GANArchitecture

    def __init__(self, architecture: GANArchitecture, skeleton: Skeleton, cube_mm: float) -> None:
        super().__init__(architecture, skeleton, cube_mm)
        sizes = architecture
        self.look: Look = "untrained"
        width, joints = sizes.stem_width, len(skeleton.joints)
        first, second = ((5, 1), (3, 1)) if sizes.stem == "plain" else ((6, 2), (6, 2))
        self.stem = nn.Sequential(_leaky_block(1, width, *first), _leaky_block(width, width, *second), nn.MaxPool2d(2))
        self.generator, self.critic = Generator(sizes, joints), Critic(sizes, joints)
        self.regressor = ResNetHand(sizes, joints)
        self.to(memory_format=torch.channels_last)

    def features(self, crop: Tensor) -> Tensor:
        return self.stem(1 - crop[:, None])  # a background of 0 matches the padding, and no precision rounds it

    def locate(self, crop: Tensor, window: CropWindow) -> Tensor:
        return self.regressor(self.features(crop))

    def metadata(self) -> dict[str, Any]:
        return super().metadata() | {"look": self.look}

    @classmethod
    def rebuilt(cls, architecture: GANArchitecture, stored: StoredNetwork) -> Self:
        network = super().rebuilt(architecture, stored)
        network.look = stored.description["look"]
        return network
