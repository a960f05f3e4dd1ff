"""TriPose-Net's networks: SK-ResNet-50 and a decoder, under a head for 2D heatmaps or for 3D volumes."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from handlab.codecs import VolumeCodec
from handlab.errors import InputError
from handlab.methods.heatmaps.colour_network import ColourArchitecture, ColourNetwork
from handlab.methods.heatmaps.network import HeatmapNetwork, Maps
from handlab.methods.stored import StoredNetwork
from handlab.nn import Decoder
from handlab.nn.attention import SelectiveKernelUnit
from handlab.nn.depthwise import with_fast_depthwise
from handlab.nn.stages import map_head
from handlab.nn.trunks import backbone
from handlab.skeletons import BODY15

_COARSEST_STRIDE = 32
_OUTLINE_OVER_JOINTS = 1.15  # the boxes of MPII and HumanEva hold the whole person


@dataclass(frozen=True)
class TriPoseArchitecture(ColourArchitecture):
    """The defaults are the paper's, and EpipolarPose's where it is silent.

    Attributes:
        sk1: A selective-kernel unit with two branches follows the ResNet's third stage.
        sk2: One with three follows its fourth.
        width: Channels of the decoder.
        skips: Feed the backbone's finer maps into the decoder.
        sigma: Of the 2D heatmaps, in cells.
        depth_mm: The volume's depth, centred on the pelvis.
    """

    crop_size: int = 256
    padding: float = 1.25
    backbone: str = "resnet50"
    stride: int = 4
    sk1: bool = True
    sk2: bool = True
    width: int = 256
    skips: bool = False
    sigma: float = 2.0
    depth_mm: float = 2000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_whole_halvings()
        if self.stride not in (2, 4, 8, 16):
            raise InputError("network.stride must be 2, 4, 8 or 16.")


class SKTrunk(nn.Module):
    def __init__(self, sizes: TriPoseArchitecture, backbone_weights: str) -> None:
        super().__init__()
        self.backbone = backbone(sizes.backbone, backbone_weights, features_only=True)
        levels = self.backbone.feature_info
        for is_wanted, stage, kernels in ((sizes.sk1, "layer3", [3, 5]), (sizes.sk2, "layer4", [3, 5, 7])):
            if is_wanted and stage not in levels.module_name():
                raise InputError(f"{sizes.backbone} is not a ResNet, so set network.sk1 and network.sk2 to false.")
            if is_wanted:
                width = levels.channels()[levels.module_name().index(stage)]
                self.backbone[stage].append(with_fast_depthwise(SelectiveKernelUnit(width, kernels)))
        steps = (_COARSEST_STRIDE // sizes.stride).bit_length() - 1
        self.decoder = Decoder(levels.channels(), [sizes.width] * steps, sizes.skips)

    def forward(self, image: Tensor) -> Tensor:
        return self.decoder(self.backbone(image))


class TriPose2D(HeatmapNetwork):
    method, sizes, skeleton = "tripose-2d", TriPoseArchitecture, BODY15
    box_over_joints = _OUTLINE_OVER_JOINTS

    def __init__(self, architecture: TriPoseArchitecture, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        self.trunk = SKTrunk(architecture, backbone_weights)
        self.head = map_head(architecture.width, len(self.skeleton.joints))
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Maps:
        return Maps(self.head(self.trunk(self.normalised(pixels)))[:, None])


class TriPose3D(ColourNetwork):
    """From (B, S, S, 3) RGB values to each joint's marginal distributions, as `VolumeCodec` has them."""

    method, sizes, skeleton, has_depth = "tripose-3d", TriPoseArchitecture, BODY15, True
    box_over_joints = _OUTLINE_OVER_JOINTS
    faintest = 0.12  # a flat distribution gives 0.04, and its loss does not ask for a sharp one

    def __init__(self, architecture: TriPoseArchitecture, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        self.codec = VolumeCodec(architecture.map_size, architecture.stride, architecture.depth_mm)
        self.trunk = SKTrunk(architecture, backbone_weights)
        self.head = map_head(architecture.width, len(self.skeleton.joints) * architecture.map_size)
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.codec.marginals(self.head(self.trunk(self.normalised(pixels))))

    def locate(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        joints_uvd, confidence = self.codec.decode(self(pixels))
        depth = joints_uvd[..., 2:]
        return torch.cat([joints_uvd[..., :2], depth - depth[:, :1]], dim=2), confidence

    @classmethod
    def from_stored(cls, stored: StoredNetwork) -> Self:
        """A 2D network's weights serve too, under a new head. That is the paper's weight sharing."""
        if stored.method != TriPose2D.method:
            return super().from_stored(stored)
        flat = TriPose2D.from_stored(stored)
        network = cls(flat.architecture)
        network.trunk, network.history = flat.trunk, flat.history | {"started_from": "the 2D network"}
        network.normalise_as(stored.description)
        return network
