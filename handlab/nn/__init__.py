"""Network blocks that several methods share."""

from handlab.nn.blocks import Decoder, ResNetEncoder, conv_block
from handlab.ops.deformable import DeformConv2d

__all__ = ["Decoder", "DeformConv2d", "ResNetEncoder", "conv_block"]
