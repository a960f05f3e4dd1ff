"""DPN's network: EfficientNet-B0, and stages of deformable convolutions."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from handlab.methods.heatmaps.network import HeatmapNetwork, Maps, PoseMachineArchitecture, Trunk
from handlab.nn import DeformConv2d
from handlab.nn.stages import Cascade, map_head, plain, stack
from handlab.skeletons import HAND21


@dataclass(frozen=True)
class DPNArchitecture(PoseMachineArchitecture):
    """The defaults come within 1% of the published size.

    Attributes:
        deformable: False makes every block an ordinary 3 x 3 convolution.
    """

    backbone: str = "efficientnet_b0"
    trunk: Trunk = "dilated"
    features: int = 64
    opening_width: int = 256
    depth: int = 7
    stages: int = 4
    deformable: bool = True


class ModulatedDeformConv(nn.Module):
    """A 3 x 3 convolution that predicts where its taps lie and how much each counts. It starts as an ordinary one."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.taps = nn.Conv2d(inputs, 3 * 9, 3, padding=1)  # the offsets' and the mask's convolutions, as one
        self.convolution = DeformConv2d(inputs, outputs, 3, padding=1)
        for parameter in self.taps.parameters():
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        offset, mask = self.taps(features).split([2 * 9, 9], dim=1)
        return self.convolution(features, offset, 2 * mask.sigmoid())


class DPN(HeatmapNetwork):
    method, sizes, skeleton = "dpn", DPNArchitecture, HAND21

    def __init__(self, architecture: DPNArchitecture, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        sizes, joints = architecture, len(self.skeleton.joints)
        self.trunk = sizes.new_trunk(backbone_weights)
        block = ModulatedDeformConv if sizes.deformable else plain(3)
        opening = (sizes.features, sizes.opening_width, sizes.opening_width)
        later = (sizes.features + joints, *[sizes.width] * sizes.depth)
        self.stages = Cascade(
            stack(block, channels, nn.Mish).append(map_head(channels[-1], joints))
            for channels in (opening, *[later] * (sizes.stages - 1))
        )
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Maps:
        return Maps(self.stages(self.trunk(self.normalised(pixels))))
