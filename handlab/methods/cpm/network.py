"""CPM's network."""

from dataclasses import dataclass

import torch
from torch import Tensor

from handlab.methods.heatmaps.network import HeatmapNetwork, Maps, PoseMachineArchitecture
from handlab.nn.stages import Cascade, opening_stage, refining_stage
from handlab.skeletons import HAND21


@dataclass(frozen=True)
class CPMArchitecture(PoseMachineArchitecture):
    """The defaults are the published ones."""

    stages: int = 6


class CPM(HeatmapNetwork):
    method, sizes, skeleton = "cpm", CPMArchitecture, HAND21

    def __init__(self, architecture: CPMArchitecture, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        sizes, joints = architecture, len(self.skeleton.joints)
        self.trunk = sizes.new_trunk(backbone_weights)
        self.stages = Cascade([opening_stage(sizes.features, sizes.opening_width, joints)])
        for _ in range(sizes.stages - 1):
            self.stages.append(refining_stage(sizes.features + joints, sizes.width, sizes.depth, joints))
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Maps:
        return Maps(self.stages(self.trunk(self.normalised(pixels))))
