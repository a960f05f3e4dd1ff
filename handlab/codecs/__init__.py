"""Joints to dense targets and back, both directions in one object."""

from handlab.codecs.offsets import OffsetCodec

__all__ = ["OffsetCodec"]
