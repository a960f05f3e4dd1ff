from copy import deepcopy

import pytest
import timm
import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from timm.layers import SelectiveKernel
from torch import nn

from handlab.errors import InputError
from handlab.nn.attention import SelectiveKernelUnit, ShuffleAttention
from handlab.nn.depthwise import with_fast_depthwise
from handlab.nn.fusing import can_be_fused, fuse_for_inference
from handlab.nn.trunks import backbone


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_shuffle_attention_and_its_gradients_equal_the_definition(layout):
    attention = ShuffleAttention(32, groups=4).double()
    features = torch.randn(2, 32, 5, 6, dtype=torch.float64, requires_grad=True)
    for parameter in attention.parameters():
        parameter.data.normal_()
    first, second = features.view(8, 8, 5, 6).chunk(2, dim=1)
    read = first.mean((2, 3), keepdim=True), F.group_norm(second, 4, attention.norm_weight, attention.norm_bias)
    gates = [
        (w[:, None, None] * x + b[:, None, None]).sigmoid()
        for w, x, b in zip(attention.weight, read, attention.bias, strict=True)
    ]
    joined = torch.cat([first * gates[0], second * gates[1]], dim=1).view_as(features)
    found, expected = attention(features.contiguous(memory_format=layout)), F.channel_shuffle(joined, 2)
    torch.testing.assert_close(found, expected)
    inputs, pull = [features, *attention.parameters()], torch.randn_like(expected)
    torch.testing.assert_close(torch.autograd.grad(found, inputs, pull), torch.autograd.grad(expected, inputs, pull))


def test_shuffle_attention_needs_whole_groups():
    with pytest.raises(InputError, match="24 channels"):
        ShuffleAttention(24)


def test_the_selective_kernel_unit_equals_timms():
    unit, features = SelectiveKernelUnit(16, [3, 5, 7]), torch.randn(3, 16, 5, 6).to(memory_format=torch.channels_last)
    torch.testing.assert_close(unit(features), SelectiveKernel.forward(unit, features))


@pytest.mark.parametrize(
    ("kernel", "stride", "padding", "dilation"),
    [(3, 1, 1, 1), (3, 1, 3, 3), (5, 1, 8, 4), (3, 2, 2, 2), (3, 1, 0, 2), ((3, 1), 1, 2, 2)],
)
def test_a_fast_depthwise_convolution_equals_the_plain_one(kernel, stride, padding, dilation):
    plain, features = nn.Conv2d(4, 4, kernel, stride, padding, dilation, groups=4), torch.randn(2, 4, 7, 10)
    fast, expected = with_fast_depthwise(nn.Sequential(deepcopy(plain)))[0], plain(features.requires_grad_())
    with torch.autocast("cpu"):
        found = fast(features)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found.square().sum(), [features, fast.weight]),
        torch.autograd.grad(expected.square().sum(), [features, plain.weight]),
        atol=1e-4,
        rtol=1e-5,
    )


def test_a_backbone_takes_its_own_file_of_weights_and_no_other():
    own = timm.create_model("test_efficientnet")
    save_file(own.state_dict(), "own.safetensors")
    save_file(timm.create_model("test_resnet").state_dict(), "other.safetensors")
    loaded = backbone("test_efficientnet", "own.safetensors", features_only=True)
    assert torch.equal(loaded.conv_stem.weight, own.conv_stem.weight)
    with pytest.raises(InputError, match="backbone_weights"):
        backbone("test_efficientnet", "other.safetensors", features_only=True)


@pytest.mark.parametrize("name", ["resnet18", "resnet26", "vgg11", "efficientnet_b0", "hrnet_w18_small"])
@torch.no_grad()
def test_a_packed_backbone_gives_the_same_maps(name):
    network, images = backbone(name, "random", features_only=True), torch.randn(4, 3, 64, 64)
    for norm in (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)):
        norm.momentum, norm.weight.data, norm.bias.data = 1, norm.weight.uniform_(0.5, 1), norm.bias.normal_(0, 0.2)
    network(images)
    assert can_be_fused(name)
    torch.testing.assert_close(fuse_for_inference(network)(images), network.eval()(images), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["tf_efficientnet_b0", "resnetv2_50", "resnet50_gn", "efficientnet_b0_g8_gn"])
def test_other_backbones_are_not_packed(name):
    assert not can_be_fused(name)
