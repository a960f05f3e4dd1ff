"""The detector's two networks: one proposes places in a frame, and the other takes a close look at each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.errors import InputError, require_positive
from handlab.geometry import CropWindow
from handlab.geometry.crops import foreground, pixel_centres
from handlab.geometry.filters import box_mean, differences
from handlab.geometry.precision import full_precision
from handlab.hand.model.regions import Part
from handlab.methods.network import Network
from handlab.methods.weight_files import PACKAGED, PACKAGED_DETECTOR
from handlab.nn import Decoder, ResNetEncoder, conv_block
from handlab.ops.pinhole import depth_to_points

RANGE_MM = (100.0, 2300.0)
_HORIZON_MM = 3000.0  # all that is farther looks the same
_ONE_HAND_MM = 70.0  # two proposals are at least this far apart
_LAYOUT_SIZE = 4 * (len(Part) - 1) + 6
_RARELY = -4.0  # the logit that heat starts from


@dataclass(frozen=True)
class DetectorArchitecture:
    """Sizes of the two networks.

    Attributes:
        focal: Frames are resampled to this focal length, in pixels, whatever their camera.
        frame_widths: Channels of each stage of the network that reads frames. The first has a quarter of their size.
        frame_blocks: Residual blocks in each.
        crop_size: Pixels a side of a close look.
        cube_mm: Side of its cube.
        crop_widths: Channels of each stage of the network that reads crops. The first has half their size.
        crop_blocks: Residual blocks in each.
    """

    focal: float = 105.0
    frame_widths: tuple[int, ...] = (32, 48, 80)
    frame_blocks: tuple[int, ...] = (1, 1, 2)
    crop_size: int = 64
    cube_mm: float = 300.0
    crop_widths: tuple[int, ...] = (16, 32, 64, 128)
    crop_blocks: tuple[int, ...] = (1, 2, 2, 1)

    def __post_init__(self) -> None:
        for name in ("frame_widths", "frame_blocks", "crop_widths", "crop_blocks"):  # JSON and YAML give lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        require_positive(focal=self.focal, cube_mm=self.cube_mm, crop_size=self.crop_size)
        for widths, blocks in ((self.frame_widths, self.frame_blocks), (self.crop_widths, self.crop_blocks)):
            if not 2 <= len(widths) == len(blocks) <= 4:
                raise InputError("The detector's widths and blocks need one length, of 2 to 4.")


class Proposals(NamedTuple):
    """(B, K, 3) points on the surface, in the sensor's frame, and their (B, K) heat from 0 to 1, hottest first."""

    points_xyz_mm: Tensor
    heat: Tensor


class Segmentation(NamedTuple):
    """Logits about the hand that is nearest to each crop's centre.

    Attributes:
        presence: (B,) that there is one.
        left: (B,) that it is a left hand.
        parts: (B, len(Part), S, S) of what each pixel shows of it, if there is one.
    """

    presence: Tensor
    left: Tensor
    parts: Tensor

    @property
    def hand(self) -> Tensor:
        """(B, S, S) its pixels."""
        return self.parts.softmax(1)[:, Part.PALM :].sum(1) > 0.5

    @property
    def limb(self) -> Tensor:
        """With its forearm's. A finger that is left out costs a pose network more than a scrap that is left in."""
        return self.parts.softmax(1)[:, Part.OTHER] < 0.65


class UNet(nn.Module):
    """Works on square patches of `patch` pixels a side, and answers for every pixel."""

    def __init__(self, inputs: int, outputs: int, patch: int, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.patch, self.stride = patch, patch << len(widths) - 1
        self.stem = conv_block(inputs * patch**2, widths[0], 1)
        self.encoder = ResNetEncoder(widths[0], widths, blocks)
        self.decoder = Decoder(widths, widths[-2::-1], skips=True)
        self.head = nn.Conv2d(widths[0], outputs * patch**2, 1)

    def forward(self, channels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, outputs, H, W) maps, and the encoder's last features."""
        height, width = channels.shape[2:]
        patches = F.pixel_unshuffle(F.pad(channels, (0, -width % self.stride, 0, -height % self.stride)), self.patch)
        pyramid = self.encoder(self.stem(patches.contiguous(memory_format=torch.channels_last)))
        maps = self.head(self.decoder(pyramid)).to(torch.float32, memory_format=torch.contiguous_format)
        return F.pixel_shuffle(maps, self.patch)[..., :height, :width], pyramid[-1]


class DetectorNetwork(Network):
    """Finds hands in depth frames, and says of each how likely it is, which side it is and which pixels are its own."""

    method, sizes = "detector", DetectorArchitecture
    architecture: DetectorArchitecture

    def __init__(self, architecture: DetectorArchitecture | None = None) -> None:
        super().__init__(sizes := architecture or DetectorArchitecture())
        self.proposer = UNet(6, 1, 4, sizes.frame_widths, sizes.frame_blocks)
        self.segmenter = UNet(5, len(Part), 2, sizes.crop_widths, sizes.crop_blocks)
        self.presence_head = _head(2 * sizes.crop_widths[-1])
        self.side_head = _head(_LAYOUT_SIZE + sizes.crop_widths[-1])
        nn.init.constant_(self.proposer.head.get_parameter("bias"), _RARELY)
        self.to(memory_format=torch.channels_last)

    @classmethod
    def load(cls, weights: str | Path, architecture: Any = None) -> Self:
        return super().load(PACKAGED_DETECTOR if weights == PACKAGED else weights, architecture)

    def heat(self, depth_mm: Tensor) -> Tensor:
        """(B, H, W) logits, which peak where a hand's surface is nearest its centre, for frames at our focal length."""
        return self.proposer(_frame_channels(depth_mm, self.architecture.focal))[0][:, 0]

    def window(self, centres_xyz_mm: Tensor) -> CropWindow:
        """For close looks at (B, 3) places."""
        cube_mm = centres_xyz_mm.new_full((len(centres_xyz_mm),), self.architecture.cube_mm)
        return CropWindow.around(centres_xyz_mm, cube_mm, aimed=True)

    def segment(self, crop: Tensor) -> Segmentation:
        """(B, S, S) normalised crops."""
        parts, features = self.segmenter(_crop_channels(crop))
        presence = self.presence_head(torch.cat([features.mean((2, 3)), features.amax((2, 3))], dim=1))
        left = self.side_head(torch.cat([_layout(parts.detach(), crop), 0.3 * features.float().mean((2, 3))], dim=1))
        return Segmentation(presence[:, 0].float(), left[:, 0].float(), parts)


@torch.no_grad()
@full_precision
def propose(heat_logits: Tensor, depth_mm: Tensor, intrinsics: Tensor, count: int) -> Proposals:
    """The hottest pixel, then the hottest that is not on the same hand, and so on. One with no heat means nothing."""
    points = depth_to_points(depth_mm.clamp(*RANGE_MM), intrinsics).flatten(1, 2)
    heat = (heat_logits.sigmoid() * (depth_mm > RANGE_MM[0]) * (depth_mm < RANGE_MM[1])).flatten(1)
    (x, y, z), peaks = points.permute(2, 0, 1).contiguous(), []
    for _ in range(count):
        hottest, pixel = heat.max(1, keepdim=True)
        peaks.append((points.gather(1, pixel[..., None].expand(-1, -1, 3)), hottest))
        heat = heat * (sum((axis - axis.gather(1, pixel)).square() for axis in (x, y, z)) > _ONE_HAND_MM**2)
    return Proposals(*(torch.cat(values, dim=1) for values in zip(*peaks, strict=True)))


def _head(inputs: int, width: int = 96) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, 1))


@full_precision
def _layout(part_logits: Tensor, crop: Tensor) -> Tensor:
    """Each part's size and place, and which way the hand faces if it is a right hand.

    Side is a product of three directions, which a small network is very slow to discover in pooled features.
    """
    grid = pixel_centres(crop.shape[-1], crop.device)
    places = torch.stack(torch.broadcast_tensors(grid, grid[:, None], crop, torch.ones_like(crop)), dim=-1)
    shares = (2 * part_logits).softmax(1)[:, Part.FOREARM :] * foreground(crop)[:, None]
    sums, sizes = (shares.flatten(2) @ places.flatten(1, 2)).split(3, dim=2)
    middle = sums[:, 1:].sum(1, keepdim=True) / (sizes[:, 1:].sum(1, keepdim=True) + 1)
    offsets = 4 * (sums - sizes * middle) / (sizes + 3)
    forearm, palm, back, thumb, index, middle_and_ring, pinky = offsets.unbind(1)
    normal = F.normalize(middle_and_ring + index - forearm).cross(thumb + index - pinky, dim=1) / 2
    showing = (sizes[:, 1] - sizes[:, 2]) / (sizes[:, 1] + sizes[:, 2] + 3)
    facing = [normal, showing, 2 * showing * normal[:, 2:], ((palm - back) * normal).sum(1, keepdim=True)]
    return torch.cat([offsets.flatten(1), sizes.flatten(1).sqrt() / 12, *facing], dim=1)


@full_precision
def _frame_channels(depth_mm: Tensor, focal: float) -> Tensor:
    """What has a reading, how far it is, its slopes, and how far it stands out at two scales."""
    is_seen = ((depth_mm > 0) & (depth_mm < _HORIZON_MM)).to(depth_mm.dtype)
    depth_mm = depth_mm.clamp(RANGE_MM[0], _HORIZON_MM).where(is_seen > 0, _HORIZON_MM)
    distance = (depth_mm / 700).log()
    slopes = [(step * (focal / 3)).tanh() for step in differences(distance)]
    around = (box_mean(depth_mm * is_seen, side) / box_mean(is_seen, side).clamp_min(1e-3) for side in (5, 17))
    relief = [((mean - depth_mm) / scale_mm).tanh() * is_seen for mean, scale_mm in zip(around, (15, 60), strict=True)]
    return torch.stack([is_seen, distance * is_seen, *slopes, *relief], dim=1)


def _crop_channels(crop: Tensor) -> Tensor:
    """Depth, its slopes, what is in the cube, and how near the centre it is."""
    grid, inside = pixel_centres(crop.shape[-1], crop.device), foreground(crop).to(crop.dtype)
    nearness = (-3 * (crop.square() + (grid.square() + grid[:, None].square()))).exp()
    return torch.stack(
        [2 * crop * inside, *((12 * step).tanh() for step in differences(crop)), inside, 2 * nearness], 1
    )
