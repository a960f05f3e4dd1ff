import pytest
import torch
import torch.nn.functional as F
import torchvision
from hypothesis import given, strategies

from handlab.methods.dpn.network import ModulatedDeformConv
from handlab.nn import DeformConv2d
from tests.helpers import seeds

pairs = strategies.tuples(strategies.integers(1, 3), strategies.integers(1, 3))
one_or_two = strategies.sampled_from([1, 2])


def outputs_and_gradients(layer, *inputs):
    output = layer(*inputs)
    leaves = [tensor for tensor in (*inputs, *layer.parameters()) if tensor is not None]
    return [output, *torch.autograd.grad(output.sin().sum(), leaves)]


@given(seeds, pairs, pairs, pairs, one_or_two, one_or_two, one_or_two, strategies.booleans(), strategies.booleans())
def test_it_equals_torchvision(seed, kernel, stride, padding, dilation, groups, offset_groups, has_mask, has_bias):
    torch.manual_seed(seed)
    settings = (8, 6, kernel, stride, (padding[0] - 1, padding[1] - 1), dilation, groups, has_bias)
    ours, theirs = DeformConv2d(*settings).double(), torchvision.ops.DeformConv2d(*settings).double()
    theirs.load_state_dict(ours.state_dict())
    features = torch.randn(2, 8, 6, 7).double().requires_grad_()
    size, taps = F.conv2d(features, ours.weight, None, *settings[3:7]).shape[2:], offset_groups * kernel[0] * kernel[1]
    offset = 3 * torch.randn(2, 2 * taps, *size).double()
    offset[0].round_()  # on pixels and on the very edge, where a gradient has two sides
    mask = torch.rand(2, taps, *size).double().requires_grad_() if has_mask else None
    inputs = features, offset.requires_grad_(), mask
    torch.testing.assert_close(outputs_and_gradients(ours, *inputs), outputs_and_gradients(theirs, *inputs))


def test_mixed_precision_is_close_to_float32_far_from_the_origin():
    layer = DeformConv2d(16, 16, 3, padding=1)
    inputs = [torch.randn(1, channels, 4, 300).bfloat16().float().requires_grad_() for channels in (16, 18, 9)]
    exact = outputs_and_gradients(layer, *inputs)
    with torch.autocast("cpu"):
        mixed = outputs_and_gradients(layer, *(tensor.bfloat16() for tensor in inputs))
    assert mixed[0].dtype == torch.bfloat16
    assert max((ours - wanted).norm() / wanted.norm() for ours, wanted in zip(mixed, exact, strict=True)) < 0.02


def test_an_offset_that_is_not_finite_spoils_only_its_own_cell():
    offset = torch.zeros(1, 18, 4, 4)
    offset[0, 0, 1, 2], offset[0, 3, 3, 3], offset[0, 5, 0, 0] = torch.nan, torch.inf, 1e30
    spoilt = DeformConv2d(2, 1, 3, padding=1)(torch.ones(1, 2, 4, 4), offset).isnan()
    assert spoilt[0, 0].nonzero().tolist() == [[1, 2], [3, 3]]


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"offset must have the shape \(1, 18, 2, 2\)"):
        DeformConv2d(2, 1, 3)(torch.ones(1, 2, 4, 4), torch.zeros(1, 18, 4, 4))


def test_a_new_block_is_an_ordinary_convolution():
    block, features = ModulatedDeformConv(4, 5), torch.randn(2, 4, 6, 6)
    torch.testing.assert_close(block(features), F.conv2d(features, *block.convolution.parameters(), padding=1))
