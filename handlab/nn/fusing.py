"""Folding batch normalisation into convolutions, for a copy of a network that only predicts."""

import re
from copy import deepcopy
from itertools import pairwise

from timm.layers import BatchNormAct2d
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from handlab.nn.freezing import Module, frozen


def can_be_fused(backbone: str) -> bool:
    """Others of timm's may pad, standardise or order their layers in ways of their own."""
    return re.fullmatch(r"(resnet\d+|vgg\d+|efficientnet_b\d|hrnet_w\d+(_small)?)(\..*)?", backbone) is not None


def fuse_for_inference(network: Module) -> Module:
    """Batch normalisation is folded into the convolution that is declared just before it.

    That is right for our networks, and for the backbones that `can_be_fused`.
    """
    network = frozen(deepcopy(network))
    for parent in list(network.modules()):
        for (name, first), (next_name, second) in pairwise(list(parent.named_children())):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(first, second))
                setattr(parent, next_name, second.act if isinstance(second, BatchNormAct2d) else nn.Identity())
    return network
