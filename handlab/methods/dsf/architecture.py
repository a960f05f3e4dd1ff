"""The sizes of DSF's network."""

from dataclasses import dataclass

from handlab.errors import InputError


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's one-stage network.

    Attributes:
        crop_size: Pixels a side of the input.
        aimed: Turn each crop's camera towards the hand, which removes perspective skew off the axis.
        stem_width: Channels of the primitive feature extractor (PFE), which halves the resolution.
        stem_pool: Halve it by max-pooling, not by striding the convolution.
        widths: Channels of each encoder stage.
        blocks: Residual blocks in each encoder stage.
        decoder_widths: Channels of each of the pixel-wise branch's upsampling steps.
        skips: Feed the encoder's finer stages into those steps.
        guided: The model-parameter branch also reads the pixel-wise branch's joints.
        stages: 2 adds the refinement stage.
        remap: Show the refinement stage the first stage's hand model, re-parameterised as maps.
        surface_joints: Regress the hand model's joints from its posed vertices.
    """

    crop_size: int = 128
    aimed: bool = False
    stem_width: int = 64
    stem_pool: bool = True
    widths: tuple[int, ...] = (64, 128, 256, 512)
    blocks: tuple[int, ...] = (2, 2, 2, 2)
    decoder_widths: tuple[int, ...] = (256, 256, 256)
    skips: bool = False
    guided: bool = False
    stages: int = 1
    remap: bool = True
    surface_joints: bool = True

    def __post_init__(self) -> None:
        for name in ("widths", "blocks", "decoder_widths"):  # JSON and YAML give lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not 0 < len(self.decoder_widths) < len(self.widths) == len(self.blocks) <= 4:
            raise InputError("network.widths and .blocks need one length of 2 to 4, and .decoder_widths a shorter one.")
        if self.crop_size <= 0 or self.crop_size % 2 ** len(self.widths):
            raise InputError(f"network.crop_size must be a multiple of {2 ** len(self.widths)}.")
        if self.stages < 1:
            raise InputError("network.stages must be at least 1.")

    @property
    def map_size(self) -> int:
        return self.crop_size >> (len(self.widths) - len(self.decoder_widths))
