"""AWR's network, which is DSF's pixel-wise branch alone, on a dataset's own joints."""

from dataclasses import dataclass

import torch
from torch import Tensor

from handlab.codecs import OffsetCodec
from handlab.geometry import CropWindow
from handlab.methods.depth_network import DepthNetwork
from handlab.nn import Decoder, ResNetEncoder
from handlab.nn.dense import DenseArchitecture, depth_stem, offset_head
from handlab.skeletons import Skeleton


@dataclass(frozen=True)
class AWRArchitecture(DenseArchitecture):
    """The defaults are ResNet-18's. ResNet-50 has `bottleneck` and blocks of 3, 4, 6 and 3.

    Attributes:
        bottleneck: Each block has three convolutions, and puts out four times its stage's width.
        reach: Distance, in crop units, within which a pixel votes for a joint.
    """

    bottleneck: bool = False
    reach: float = 1.0


class AWRNetwork(DepthNetwork):
    """From (B, S, S) normalised crops to maps, laid out as `OffsetCodec` says."""

    method, sizes = "awr", AWRArchitecture

    def __init__(self, architecture: AWRArchitecture, skeleton: Skeleton, cube_mm: float) -> None:
        super().__init__(architecture, skeleton, cube_mm)
        sizes = architecture
        self.codec = OffsetCodec(sizes.map_size, sizes.reach)
        self.stem = depth_stem(sizes)
        self.encoder = ResNetEncoder(sizes.stem_width, sizes.widths, sizes.blocks, sizes.bottleneck)
        self.decoder = Decoder(self.encoder.widths, sizes.decoder_widths, sizes.skips)
        self.map_head = offset_head(sizes, len(skeleton.joints))
        self.to(memory_format=torch.channels_last)

    def forward(self, crop: Tensor) -> Tensor:
        maps = self.map_head(self.decoder(self.encoder(self.stem(crop[:, None]))))
        return maps.to(torch.float32, memory_format=torch.contiguous_format)

    def locate(self, crop: Tensor, window: CropWindow) -> Tensor:
        return window.uvd_to_xyz(self.codec.decode(self(crop), crop))
