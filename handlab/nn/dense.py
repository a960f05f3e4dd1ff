"""The sizes and the two ends of a network that turns depth crops into maps, as AWR's and DSF's do."""

from dataclasses import dataclass

from torch import nn

from handlab.errors import InputError
from handlab.nn.blocks import conv_block


@dataclass(frozen=True)
class DenseArchitecture:
    """The defaults are ResNet-18's.

    Attributes:
        crop_size: Pixels a side of the input.
        aimed: Turn each crop's camera towards the hand, which removes perspective skew off the axis.
        stem_width: Channels of the primitive feature extractor (PFE), which halves the resolution.
        stem_pool: Halve it by max-pooling, not by striding the convolution.
        widths: Channels of each encoder stage.
        blocks: Residual blocks in each encoder stage.
        decoder_widths: Channels of each upsampling step.
        skips: Feed the encoder's finer stages into those steps.
    """

    crop_size: int = 128
    aimed: bool = False
    stem_width: int = 64
    stem_pool: bool = True
    widths: tuple[int, ...] = (64, 128, 256, 512)
    blocks: tuple[int, ...] = (2, 2, 2, 2)
    decoder_widths: tuple[int, ...] = (256, 256, 256)
    skips: bool = False

    def __post_init__(self) -> None:
        for name in ("widths", "blocks", "decoder_widths"):  # JSON and YAML give lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not 0 < len(self.decoder_widths) < len(self.widths) == len(self.blocks) <= 4:
            raise InputError("network.widths and .blocks need one length of 2 to 4, and .decoder_widths a shorter one.")
        if self.crop_size <= 0 or self.crop_size % 2 ** len(self.widths):
            raise InputError(f"network.crop_size must be a multiple of {2 ** len(self.widths)}.")

    @property
    def map_size(self) -> int:
        return self.crop_size >> (len(self.widths) - len(self.decoder_widths))


def depth_stem(sizes: DenseArchitecture) -> nn.Sequential:
    stem = conv_block(1, sizes.stem_width, 5, stride=1 if sizes.stem_pool else 2)
    return stem.append(nn.MaxPool2d(3, stride=2, padding=1)) if sizes.stem_pool else stem


def offset_head(sizes: DenseArchitecture, joints: int) -> nn.Conv2d:
    """The papers' two parallel heads, for directions and for heat, as one convolution."""
    head = nn.Conv2d(sizes.decoder_widths[-1], 4 * joints, 1)
    nn.init.normal_(head.weight, std=0.001)
    nn.init.zeros_(head.get_parameter("bias"))
    return head
