"""A network that reads square colour crops."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from handlab.errors import InputError, require_positive
from handlab.methods.network import Network
from handlab.methods.stored import StoredNetwork
from handlab.nn.backbones import input_statistics
from handlab.nn.counting import multiply_accumulates, parameter_count
from handlab.skeletons import Skeleton


@dataclass(frozen=True)
class ColourArchitecture:
    """What every such network must say.

    Attributes:
        crop_size: Pixels a side of the input.
        padding: The crop's side, as a multiple of the longer side of the subject's box.
        backbone: Its name in timm.
        stride: Input pixels a side of one cell of the maps.
    """

    crop_size: int = 368
    padding: float = 2.2
    backbone: str = "vgg19"
    stride: int = 8

    def __post_init__(self) -> None:
        require_positive(**{name: value for name, value in vars(self).items() if type(value) in (int, float)})
        if self.crop_size % self.stride or self.map_size < 4:
            raise InputError("network.crop_size must be a multiple of network.stride, and at least four times it.")

    @property
    def map_size(self) -> int:
        return self.crop_size // self.stride

    def require_whole_halvings(self) -> None:
        if self.crop_size % 32:
            raise InputError("With this trunk, network.crop_size must be a multiple of 32.")


@dataclass(frozen=True)
class Decoding:
    """How maps become keypoints. The papers use neither.

    Attributes:
        subpixel: Place each keypoint between the cells.
        flip: Average with the maps of the mirrored crop. That needs training with `data.augmentation.mirror`.
    """

    subpixel: bool = False
    flip: bool = False


class ColourNetwork(Network, ABC):
    """A subclass is built from its sizes and its backbone's weights: `imagenet`, `random` or a file.

    Attributes:
        faintest: The mean confidence below which a search has found nothing.
        box_over_joints: How much larger its training boxes are than the tight box of the joints.
        history: How the weights came about, for the protocol of any score.
    """

    skeleton: Skeleton
    faintest: ClassVar[float] = 0.4
    box_over_joints: ClassVar[float] = 1.0
    has_depth: ClassVar[bool] = False
    mean: Tensor
    deviation: Tensor

    def __init__(self, architecture: Any, backbone_weights: str = "random") -> None:
        super().__init__(architecture)
        self.decoding = Decoding()
        start = backbone_weights if backbone_weights in ("imagenet", "random") else "a file"
        self.history = {"backbone_weights": start, "checkpoint": "last"}
        self.normalise_by(*input_statistics(architecture.backbone))

    def normalise_by(self, mean: Sequence[float], deviation: Sequence[float]) -> None:
        """Of each colour, from 0 to 1."""
        self.statistics = [list(mean), list(deviation)]
        for name, values in (("mean", mean), ("deviation", deviation)):
            self.register_buffer(name, 255 * torch.tensor(values), persistent=False)

    def normalise_as(self, description: Mapping[str, Any]) -> None:
        """As stored weights were trained. Those that do not say had ImageNet's, whatever their backbone."""
        self.normalise_by(*description.get("statistics", (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)))

    def normalised(self, pixels: Tensor) -> Tensor:
        """(B, 3, S, S), channels-last, from (B, S, S, 3) RGB values of 0 to 255."""
        return ((pixels - self.mean) / self.deviation).permute(0, 3, 1, 2)

    @abstractmethod
    def locate(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, K, 2) crop pixels, or (B, K, 3) with a depth, and (B, K) confidences."""

    def costs(self) -> dict[str, float]:
        side = self.architecture.crop_size
        return {
            "parameters_m": parameter_count(self) / 1e6,
            "gmacs": multiply_accumulates(self, 1, side, side, 3) / 1e9,
        }

    def metadata(self) -> dict[str, Any]:
        return {
            **self.skeleton.stored(),
            "normalisation": "RGB from 0 to 1, less the first of the statistics, over the second",
            "statistics": self.statistics,
            "decoding": vars(self.decoding),
            "history": self.history,
        }

    @classmethod
    def rebuilt(cls, architecture: Any, stored: StoredNetwork) -> Self:
        network = cls(architecture)
        network.decoding, network.history = Decoding(**stored.description["decoding"]), stored.description["history"]
        network.normalise_as(stored.description)
        return network
