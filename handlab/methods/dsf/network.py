"""DSF's dual-branch network, with its optional refinement stage."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.codecs import OffsetCodec
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.render import Renderer
from handlab.hand import HandAssets, HandModel, open_hand
from handlab.methods.dsf.architecture import Architecture
from handlab.methods.dsf.parameter_heads import FittedHand, GuidedHead, LinearHead
from handlab.methods.stored import FORMAT, StoredNetwork
from handlab.nn import Decoder, ResNetEncoder, conv_block
from handlab.skeletons import HAND21

METHOD = "dsf"
_MAP_CHANNELS = 4 * len(HAND21.joints)


class Estimate(NamedTuple):
    """One stage's answer.

    Attributes:
        maps: The pixel-wise branch's (PWE) output, laid out as `OffsetCodec` says.
        joints_uvd: (B, 21, 3) decoded from those maps.
        hand: The model-parameter branch's (MPE) output.
    """

    maps: Tensor
    joints_uvd: Tensor
    hand: FittedHand


class Stage(nn.Module):
    """An encoder and its two branches."""

    def __init__(self, inputs: int, architecture: Architecture, hand: HandModel) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(inputs, architecture.widths, architecture.blocks)
        self.decoder = Decoder(architecture.widths, architecture.decoder_widths, architecture.skips)
        # The paper's two parallel heads, for directions and for heat, as one convolution.
        self.map_head = nn.Conv2d(architecture.decoder_widths[-1], _MAP_CHANNELS, 1)
        nn.init.normal_(self.map_head.weight, std=0.001)
        nn.init.zeros_(self.map_head.get_parameter("bias"))
        self.parameter_head = (GuidedHead if architecture.guided else LinearHead)(architecture.widths[-1], hand)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The decoder's features, the maps, and the encoder's pooled features."""
        pyramid = self.encoder(features)
        decoded = self.decoder(pyramid)
        return decoded, self.map_head(decoded), pyramid[-1].mean((2, 3))


class DSFNetwork(nn.Module):
    """From normalised depth crops of right hands to joints and meshes.

    Args:
        architecture: The paper's by default.
        assets: The hand to predict; the open hand by default.
        cube_mm: The cube that the network is trained for, kept so that a stored network can be fed.
        renderer: Draws the hand model for the refinement stage and for the losses.
    """

    def __init__(
        self,
        architecture: Architecture | None = None,
        assets: HandAssets | None = None,
        cube_mm: float = 250.0,
        renderer: Renderer = "native",
    ) -> None:
        super().__init__()
        self.architecture = sizes = architecture or Architecture()
        self.cube_mm, self.renderer = cube_mm, renderer
        self.codec = OffsetCodec(sizes.map_size)
        self.hand = HandModel(
            (assets or open_hand()).closed(),
            use_pca=True,
            flat_hand_mean=False,
            surface_joints=sizes.surface_joints,
        )
        self.stem = conv_block(1, sizes.stem_width, 5, stride=1 if sizes.stem_pool else 2)
        if sizes.stem_pool:
            self.stem.append(nn.MaxPool2d(3, stride=2, padding=1))

        fused = sizes.decoder_widths[-1]
        carried = sizes.stem_width + fused + _MAP_CHANNELS * (2 if sizes.remap else 1)
        self.fusions = nn.ModuleList(conv_block(carried, fused, 3) for _ in range(sizes.stages - 1))
        inputs = [sizes.stem_width] + [fused] * len(self.fusions)
        self.stages = nn.ModuleList(Stage(channels, sizes, self.hand) for channels in inputs)
        self.to(memory_format=torch.channels_last)

    def forward(self, crop: Tensor, window: CropWindow) -> list[Estimate]:
        """Every stage's estimate for (B, S, S) crops. The last is the best."""
        features = primitive = self.stem(crop[:, None])
        estimates = []
        for index, stage in enumerate(cast(Iterable[Stage], self.stages)):
            decoded, maps, pooled = stage(features)
            full_maps = maps.to(torch.float32, memory_format=torch.contiguous_format)
            joints_uvd = self.codec.decode(full_maps, crop)
            hand = stage.parameter_head(pooled, window.uvd_to_xyz(joints_uvd), self.hand)
            estimates.append(Estimate(full_maps, joints_uvd, hand))
            if index < len(self.fusions):
                carried = [decoded, maps]
                if self.architecture.remap:
                    carried.append(self._as_maps(hand, window).to(maps.dtype, memory_format=torch.channels_last))
                resized = F.interpolate(torch.cat(carried, dim=1), primitive.shape[2:])
                features = self.fusions[index](torch.cat([primitive, resized], dim=1))
        return estimates

    def render(self, vertices_xyz: Tensor, window: CropWindow, size: int) -> Tensor:
        """Normalised (B, size, size) crops of the hand model alone."""
        return window.render(vertices_xyz, self.hand.faces, size, self.renderer)

    def _as_maps(self, hand: FittedHand, window: CropWindow) -> Tensor:
        """Pose re-parameterisation: the model's joints, encoded against its own rendered depth."""
        rendered = self.render(hand.mesh.vertices, window, self.codec.size)
        return self.codec.encode(window.xyz_to_uvd(hand.mesh.joints), rendered)

    def stored(self) -> StoredNetwork:
        description = {
            "format": FORMAT,
            "method": METHOD,
            "skeleton": HAND21.name,
            "normalisation": "depth from the cube's centre over half its side; background 1",
            "cube_mm": self.cube_mm,
            "architecture": asdict(self.architecture),
        }
        return StoredNetwork(description, self.state_dict())

    @classmethod
    def from_stored(cls, stored: StoredNetwork, renderer: Renderer = "native") -> "DSFNetwork":
        description, tensors = stored
        if description["method"] != METHOD:
            raise InputError(f"These weights are for the method {description['method']}, not {METHOD}.")
        assets = HandAssets(*(tensors[f"hand.{name}"] for name in HandAssets._fields))
        network = cls(Architecture(**description["architecture"]), assets, description["cube_mm"], renderer)
        network.load_state_dict(tensors)
        return network
