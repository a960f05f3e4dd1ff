"""DSF's dual-branch network, with its optional refinement stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.codecs import OffsetCodec
from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.render import Renderer
from handlab.hand import HandAssets, HandModel, open_hand
from handlab.hand.synthesis.banks import PROCEDURAL
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.dsf.classifier import CropClassifier
from handlab.methods.dsf.parameter_heads import FittedHand, GuidedHead, LinearHead
from handlab.methods.stored import StoredNetwork
from handlab.nn import Decoder, ResNetEncoder, conv_block
from handlab.nn.dense import DenseArchitecture, depth_stem, offset_head
from handlab.skeletons import HAND21

_MAP_CHANNELS = 4 * len(HAND21.joints)


@dataclass(frozen=True)
class Architecture(DenseArchitecture):
    """The defaults are the paper's one-stage network.

    Attributes:
        guided: The model-parameter branch also reads the pixel-wise branch's joints.
        stages: 2 adds the refinement stage.
        remap: Show the refinement stage the first stage's hand model, re-parameterised as maps.
        surface_joints: Regress the hand model's joints from its posed vertices.
    """

    guided: bool = False
    stages: int = 1
    remap: bool = True
    surface_joints: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stages < 1:
            raise InputError("network.stages must be at least 1.")


class Estimate(NamedTuple):
    """One stage's answer.

    Attributes:
        maps: The pixel-wise branch's (PWE) output, laid out as `OffsetCodec` says.
        joints_uvd: (B, 21, 3) decoded from those maps.
        hand: The model-parameter branch's (MPE) output.
        features: (B, C) the encoder's pooled features.
    """

    maps: Tensor
    joints_uvd: Tensor
    hand: FittedHand
    features: Tensor


class Stage(nn.Module):
    """An encoder and its two branches."""

    def __init__(self, inputs: int, architecture: Architecture, hand: HandModel) -> None:
        super().__init__()
        self.encoder = ResNetEncoder(inputs, architecture.widths, architecture.blocks)
        self.decoder = Decoder(architecture.widths, architecture.decoder_widths, architecture.skips)
        self.map_head = offset_head(architecture, len(HAND21.joints))
        self.parameter_head = (GuidedHead if architecture.guided else LinearHead)(architecture.widths[-1], hand)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The decoder's features, the maps, and the encoder's pooled features."""
        pyramid = self.encoder(features)
        decoded = self.decoder(pyramid)
        return decoded, self.map_head(decoded), pyramid[-1].mean((2, 3))


class DSFNetwork(DepthNetwork):
    """From normalised depth crops of right hands to joints and meshes.

    Args:
        architecture: The paper's by default.
        assets: The hand to predict; the open hand by default.
        cube_mm: The cube that the network is trained for, kept so that a stored network can be fed.
        renderer: Draws the hand model for the refinement stage and for the losses.

    Attributes:
        pose_sources: Where the poses of the hands that it was trained on came from.
        trainings: How many it has had.
        classifier: Says what a crop shows, in a network that was trained on scenes.
    """

    method, sizes = "dsf", Architecture

    def __init__(
        self,
        architecture: Architecture | None = None,
        assets: HandAssets | None = None,
        cube_mm: float = 250.0,
        renderer: Renderer = "native",
    ) -> None:
        super().__init__(sizes := architecture or Architecture(), HAND21, cube_mm)
        self.renderer = renderer
        self.pose_sources: list[str] = []
        self.trainings = 0
        self.classifier: CropClassifier | None = None
        self.codec = OffsetCodec(sizes.map_size)
        self.hand = HandModel(
            (assets or open_hand()).closed(),
            use_pca=True,
            flat_hand_mean=False,
            surface_joints=sizes.surface_joints,
        )
        self.stem = depth_stem(sizes)

        fused = sizes.decoder_widths[-1]
        carried = sizes.stem_width + fused + _MAP_CHANNELS * (2 if sizes.remap else 1)
        self.fusions = nn.ModuleList(conv_block(carried, fused, 3) for _ in range(sizes.stages - 1))
        inputs = [sizes.stem_width] + [fused] * len(self.fusions)
        self.stages = nn.ModuleList(Stage(channels, sizes, self.hand) for channels in inputs)
        self.to(memory_format=torch.channels_last)

    def forward(self, crop: Tensor, window: CropWindow, shown: Tensor | None = None) -> list[Estimate]:
        """Every stage's estimate for (B, S, S) crops. The last is the best.

        The convolutions see `shown`, if given, such as a translated copy. Maps are still decoded over `crop`.
        """
        features = primitive = self.stem((crop if shown is None else shown)[:, None])
        estimates = []
        for index, stage in enumerate(cast(Iterable[Stage], self.stages)):
            decoded, maps, pooled = stage(features)
            full_maps = maps.to(torch.float32, memory_format=torch.contiguous_format)
            joints_uvd = self.codec.decode(full_maps, crop)
            hand = stage.parameter_head(pooled, window.uvd_to_xyz(joints_uvd), self.hand)
            estimates.append(Estimate(full_maps, joints_uvd, hand, pooled))
            if index < len(self.fusions):
                carried = [decoded, maps]
                if self.architecture.remap:
                    carried.append(self._as_maps(hand, window).to(maps.dtype, memory_format=torch.channels_last))
                resized = F.interpolate(torch.cat(carried, dim=1), primitive.shape[2:])
                features = self.fusions[index](torch.cat([primitive, resized], dim=1))
        return estimates

    def add_classifier(self) -> None:
        self.classifier = self.classifier or CropClassifier(self.architecture.widths[-1], len(HAND21.joints))

    def classify(self, estimate: Estimate, window: CropWindow) -> Tensor:
        """(B, len(Shown)) logits."""
        assert self.classifier is not None
        return self.classifier(estimate.features, window.uvd_to_xyz(estimate.joints_uvd) - estimate.hand.mesh.joints)

    def render(self, vertices_xyz: Tensor, window: CropWindow, size: int) -> Tensor:
        """Normalised (B, size, size) crops of the hand model alone."""
        return window.render(vertices_xyz, self.hand.faces, size, self.renderer)

    def _as_maps(self, hand: FittedHand, window: CropWindow) -> Tensor:
        """Pose re-parameterisation: the model's joints, encoded against its own rendered depth."""
        rendered = self.render(hand.mesh.vertices, window, self.codec.size)
        return self.codec.encode(window.xyz_to_uvd(hand.mesh.joints), rendered)

    def locate(self, crop: Tensor, window: CropWindow) -> Tensor:
        return self.better_joints(self(crop, window)[-1], window)

    def better_joints(self, estimate: Estimate, window: CropWindow) -> Tensor:
        """In xyz. A guided hand model has seen the pixel-wise joints and improves on them; an unguided one trails."""
        return estimate.hand.mesh.joints if self.architecture.guided else window.uvd_to_xyz(estimate.joints_uvd)

    def metadata(self) -> dict[str, Any]:
        history = {"pose_sources": self.pose_sources, "trainings": self.trainings}
        return super().metadata() | history | {"classifies": self.classifier is not None}

    @classmethod
    def rebuilt(cls, architecture: Architecture, stored: StoredNetwork) -> Self:
        assets = HandAssets(*(stored.tensors[f"hand.{name}"] for name in HandAssets._fields))
        network = cls(architecture, assets, stored.description["cube_mm"])
        network.pose_sources = stored.description.get("pose_sources", [PROCEDURAL])
        network.trainings = stored.description.get("trainings", 1)
        if stored.description.get("classifies"):
            network.add_classifier()
        return network
