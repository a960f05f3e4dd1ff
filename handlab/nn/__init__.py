"""Network blocks that several methods share."""

from handlab.nn.blocks import Decoder, ResNetEncoder, conv_block

__all__ = ["Decoder", "ResNetEncoder", "conv_block"]
