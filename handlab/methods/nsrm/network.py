"""NSRM's network: stages that draw the limbs, and then stages that find the keypoints with their help."""

from dataclasses import dataclass

import torch
from torch import Tensor

from handlab.codecs.limbs import Grouping, LimbMasks, MaskKind
from handlab.methods.heatmaps.network import HeatmapNetwork, Maps, PoseMachineArchitecture
from handlab.nn.stages import Cascade, opening_stage, refining_stage
from handlab.skeletons import HAND21


@dataclass(frozen=True)
class NSRMArchitecture(PoseMachineArchitecture):
    """The defaults are the original's.

    Attributes:
        stages: Of each kind.
        mask: `ldm` is a rectangle along each limb, and `lpm` a Gaussian of the distance from it.
        groups: `g1` is one mask of the whole hand. `g1_6` adds one for each digit, and one for the palm.
    """

    stages: int = 3
    mask: MaskKind = "lpm"
    groups: Grouping = "g1_6"


class NSRM(HeatmapNetwork):
    method, sizes, skeleton = "nsrm", NSRMArchitecture, HAND21

    def __init__(self, architecture: NSRMArchitecture, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        sizes, joints = architecture, len(self.skeleton.joints)
        self.limbs = LimbMasks(sizes.map_size, sizes.mask, sizes.groups, sizes.sigma)
        masks, guided = self.limbs.channels, sizes.features + self.limbs.channels
        self.trunk = sizes.new_trunk(backbone_weights)
        self.structure = Cascade([opening_stage(sizes.features, sizes.opening_width, masks)])
        self.keypoints = Cascade([refining_stage(guided, sizes.width, sizes.depth, joints)])
        for _ in range(sizes.stages - 1):
            self.structure.append(refining_stage(guided, sizes.width, sizes.depth, masks))
            self.keypoints.append(refining_stage(guided + joints, sizes.width, sizes.depth, joints))
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Maps:
        features = self.trunk(self.normalised(pixels))
        masks = self.structure(features)
        last = masks[:, -1].contiguous(memory_format=torch.channels_last)
        return Maps(self.keypoints(torch.cat([features, last], dim=1)), masks)
