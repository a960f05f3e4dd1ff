"""A network that gives a heatmap for each keypoint, stage by stage."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from handlab.codecs import HeatmapCodec
from handlab.methods.heatmaps.colour_network import ColourArchitecture, ColourNetwork
from handlab.nn.trunks import HRNetTrunk, UpsampledTrunk, dilated_trunk, vgg_trunk

Trunk = Literal["vgg", "dilated", "hrnet", "nhrnet", "upsampled"]
_TRUNKS: dict[Trunk, Any] = {
    "vgg": vgg_trunk,
    "dilated": dilated_trunk,
    "hrnet": HRNetTrunk,
    "nhrnet": partial(HRNetTrunk, attention=True),
    "upsampled": UpsampledTrunk,
}


@dataclass(frozen=True)
class PoseMachineArchitecture(ColourArchitecture):
    """The sizes of a pose machine. The defaults are CPM's.

    Attributes:
        trunk: How the backbone gives features at `stride`. `vgg` cuts a VGG short, `dilated` dilates, `hrnet` takes an
            HRNet's finest branch, `nhrnet` adds shuffle attention to that, and `upsampled` decodes any backbone.
        features: Channels of those.
        opening_width: Channels of the first stage.
        width: Channels of each later stage.
        depth: Its wide convolutions.
        sigma: Of the target heatmaps, in cells.
    """

    trunk: Trunk = "vgg"
    features: int = 128
    opening_width: int = 512
    width: int = 128
    depth: int = 5
    sigma: float = 1.0

    def new_trunk(self, backbone_weights: str) -> nn.Module:
        if self.trunk not in ("vgg", "dilated"):
            self.require_whole_halvings()
        return _TRUNKS[self.trunk](self.backbone, backbone_weights, self.stride, self.features)


class Maps(NamedTuple):
    """(B, stages, K, S, S) heatmaps, and likewise the logits of any limb masks."""

    heatmaps: Tensor
    masks: Tensor | None = None


class HeatmapNetwork(ColourNetwork):
    def __init__(self, architecture: Any, backbone_weights: str = "random") -> None:
        super().__init__(architecture, backbone_weights)
        self.codec = HeatmapCodec(architecture.map_size, architecture.stride, architecture.sigma)

    @abstractmethod
    def forward(self, pixels: Tensor) -> Maps:
        """From (B, S, S, 3) RGB values of 0 to 255."""

    def locate(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        if self.decoding.flip:
            both = self(torch.cat([pixels, pixels.flip(2)])).heatmaps[:, -1].unflatten(0, (2, -1))
            heatmaps = (both[0] + both[1][:, self.skeleton.mirrored].flip(3)) / 2
        else:
            heatmaps = self(pixels).heatmaps[:, -1]
        joints_uv, peaks = self.codec.decode(heatmaps, self.decoding.subpixel)
        return joints_uv, peaks.clamp(0, 1)
