"""Our gesture network: small temporal convolutional streams that each read the hand in another way, and vote."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.errors import InputError, require_positive
from handlab.geometry.constants import picked
from handlab.geometry.precision import full_precision
from handlab.gestures import Classes
from handlab.methods.gesture.network import JOINTS, PALM, WRIST, GestureNetwork, frames_at
from handlab.skeletons import FINGERS, SHREC22

Reading = Literal["joints", "bones", "distances", "posture"]
_PARENTS, _CHILDREN = map(list, zip(*SHREC22.bone_indices, strict=True))
_KNUCKLES = SHREC22.indices(tuple(f"{finger}_mcp" for finger in FINGERS))
_PATH_UNIT_MM, _PATH_CHANNELS, _USUAL_FRAMES = 100.0, 7, 50
_SPANS = ((0.0, 1.0), (0.08, 1.0), (0.0, 0.92))  # the parts of a sequence that vote in a prediction


@dataclass(frozen=True)
class StreamsArchitecture:
    """Sizes.

    Attributes:
        frames: Each sequence is resampled to this many.
        readings: One stream for each. Every stream also sees the path of the hand.
        widths: Channels of a stream's stages. Each after the first halves the frames.
        dropout: Before a stream's classifier.
        timed: Also read how many frames the gesture took. Sequences must then have the frame rate of training's.
    """

    classes: Classes = 28
    frames: int = 32
    readings: tuple[Reading, ...] = ("joints", "bones", "distances", "posture")
    widths: tuple[int, ...] = (64, 96, 128)
    dropout: float = 0.3
    timed: bool = True

    def __post_init__(self) -> None:
        for name in ("readings", "widths"):  # JSON and YAML give lists
            object.__setattr__(self, name, tuple(getattr(self, name)))
        require_positive(readings=len(self.readings), widths=len(self.widths))
        if self.frames < 1 << len(self.widths):
            raise InputError(f"network.frames must be at least {1 << len(self.widths)} for that many widths.")


def _joints(hand: Tensor) -> Tensor:
    return hand.flatten(2)


def _bones(hand: Tensor) -> Tensor:
    return F.normalize(picked(hand, 2, _CHILDREN) - picked(hand, 2, _PARENTS), dim=-1).flatten(2)


def _distances(hand: Tensor) -> Tensor:
    first, second = torch.triu_indices(JOINTS, JOINTS, 1, device=hand.device)
    distances = torch.cdist(hand, hand, compute_mode="use_mm_for_euclid_dist").flatten(2)
    return torch.cat([distances.index_select(2, first * JOINTS + second), _palm_axes(hand).flatten(2)], dim=2)


def _posture(hand: Tensor) -> Tensor:
    axes = _palm_axes(hand)
    return torch.cat([_bones(hand @ axes.mT), axes.flatten(2)], dim=2)


def _palm_axes(hand: Tensor) -> Tensor:
    """(B, T, 3, 3) rows that point along the palm, across it and out of it."""
    knuckles = picked(hand, 2, _KNUCKLES)
    along = F.normalize(knuckles.mean(2) - hand[:, :, WRIST], dim=-1)
    out = F.normalize(torch.linalg.cross(along, knuckles[:, :, 0] - knuckles[:, :, -1]), dim=-1)
    return torch.stack([along, torch.linalg.cross(out, along), out], dim=2)


_READINGS: dict[Reading, Callable[[Tensor], Tensor]] = {
    "joints": _joints,
    "bones": _bones,
    "distances": _distances,
    "posture": _posture,
}


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Along time. It is two-dimensional because only that kind runs channels-last."""
    layer = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(_convolution(width, width), nn.ReLU(inplace=True), _convolution(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return (features + super().forward(features)).relu_()


class _Stream(nn.Module):
    """From (B, T, C) readings and the hand's path, speed and duration to logits."""

    def __init__(self, sizes: StreamsArchitecture, channels: int) -> None:
        super().__init__()
        width = sizes.widths[0]
        # Each is normalised apart, or the path's few channels would be lost among the others.
        self.inputs = nn.ModuleList(_convolution(count, width, 1) for count in (channels, channels, _PATH_CHANNELS))
        self.body = nn.Sequential(nn.ReLU(inplace=True), _Residual(width))
        for wider in sizes.widths[1:]:
            self.body.extend([_convolution(width, wider, stride=2), nn.ReLU(inplace=True), _Residual(wider)])
            width = wider
        self.classifier = nn.Sequential(nn.Dropout(sizes.dropout), nn.Linear(2 * width, sizes.classes))

    def forward(self, reading: Tensor, path: Tensor) -> Tensor:
        parts = (part.mT[:, :, None] for part in (reading, _changes(reading), path))
        features = self.body(sum(layer(part) for layer, part in zip(self.inputs, parts, strict=True)))[:, :, 0]
        return self.classifier(torch.cat([features.mean(2), features.amax(2)], dim=1)).float()


def _changes(values: Tensor) -> Tensor:
    return values.diff(dim=1, prepend=values[:, :1])


class Streams(GestureNetwork):
    """From (B, frames, 22, 3) joints in millimetres and (B,) durations in frames to (B, streams, classes) logits."""

    method, sizes = "gesture-streams", StreamsArchitecture

    def __init__(self, architecture: StreamsArchitecture, is_sheared: bool = False) -> None:
        super().__init__(architecture, is_sheared)
        readings, _ = self._read(torch.ones(1, 2, JOINTS, 3), torch.ones(1))
        self.streams = nn.ModuleList(_Stream(architecture, reading.shape[-1]) for reading in readings)
        self.to(memory_format=torch.channels_last)

    @full_precision
    def _read(self, joints_xyz_mm: Tensor, duration: Tensor) -> tuple[list[Tensor], Tensor]:
        palm = joints_xyz_mm[:, :, PALM]
        hand = joints_xyz_mm - palm[:, :, None]
        palm_length = (picked(hand, 2, _KNUCKLES) - hand[:, :, WRIST, None]).norm(dim=-1).mean((1, 2)).clamp_min(1)
        hand, path = hand / palm_length[:, None, None, None], (palm - palm.mean(1, keepdim=True)) / _PATH_UNIT_MM
        speed = _changes(path) * (self.architecture.frames / 4)
        slowness = ((duration / _USUAL_FRAMES).log() * self.architecture.timed)[:, None, None].expand_as(path[..., :1])
        return [_READINGS[name](hand) for name in self.architecture.readings], torch.cat([path, speed, slowness], dim=2)

    def forward(self, joints_xyz_mm: Tensor, duration: Tensor) -> Tensor:
        readings, path = self._read(joints_xyz_mm, duration)
        return torch.stack([stream(part, path) for stream, part in zip(self.streams, readings, strict=True)], dim=1)

    def probabilities(self, joints_xyz_mm: Tensor, length: Tensor) -> Tensor:
        phases = (torch.linspace(*span, self.architecture.frames, device=length.device) for span in _SPANS)
        votes = [self(frames_at(joints_xyz_mm, length, phase * (length[:, None] - 1)), length) for phase in phases]
        return torch.cat(votes, dim=1).mean(1).softmax(1)
