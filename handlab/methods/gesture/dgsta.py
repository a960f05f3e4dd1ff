"""DG-STA (Chen et al., 2019): attention among the joints of each frame, and then across frames."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.errors import InputError, require_positive
from handlab.gestures import Classes
from handlab.methods.gesture.network import JOINTS, PALM, GestureNetwork, frames_at

MM_PER_UNIT = 1000


@dataclass(frozen=True)
class DGSTAArchitecture:
    """The defaults are those of the authors' code.

    Attributes:
        frames: Taken evenly from each sequence.
        width: Channels of a token, which is one joint in one frame.
        residual: Add each block's input to its output, as the authors say that they did for DHG.
    """

    classes: Classes = 14
    frames: int = 8
    width: int = 128
    heads: int = 8
    head_width: int = 32
    dropout: float = 0.2
    residual: bool = False

    def __post_init__(self) -> None:
        require_positive(width=self.width, heads=self.heads, head_width=self.head_width)
        if self.frames < 2 or self.width % 2:
            raise InputError("network.frames must be at least 2, and network.width even.")


class _Norm(nn.LayerNorm):
    """The authors divide by the unbiased deviation, which is a layer norm with a slightly smaller gain."""

    def forward(self, input: Tensor) -> Tensor:
        gain = self.weight * (1 - 1 / len(self.weight)) ** 0.5
        return F.layer_norm(input, self.normalized_shape, gain, self.bias, eps=1e-12)


class AttentionBlock(nn.Module):
    """Maps (B, N, width) tokens. An (N, N) mask is added to their scores, with -inf for what is not seen."""

    code: Tensor

    def __init__(self, sizes: DGSTAArchitecture, tokens: int) -> None:
        super().__init__()
        self.sizes, inner = sizes, sizes.heads * sizes.head_width
        self.query, self.key, self.value = (nn.Linear(sizes.width, inner) for _ in range(3))
        self.output, self.norm = nn.Linear(inner, sizes.width), _Norm(sizes.width)
        self.dropout = nn.Dropout(sizes.dropout)
        for layer in (self.query, self.key, self.value, self.output):
            nn.init.xavier_uniform_(layer.weight)
        phases = torch.arange(tokens)[:, None] * 1e-4 ** (torch.arange(0, sizes.width, 2) / sizes.width)
        self.register_buffer("code", torch.stack([phases.sin(), phases.cos()], dim=-1).flatten(1), persistent=False)

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        coded = tokens + self.code.to(tokens.dtype)
        query, key, value = (
            self.dropout(part).unflatten(-1, (self.sizes.heads, -1)).transpose(1, 2)
            for part in (self.query(coded), self.key(coded), self.value(coded).relu_())
        )
        found = self.output(self.attend(query, key, value, mask).transpose(1, 2).flatten(2)).relu_()
        return self.dropout(self.norm(found + tokens if self.sizes.residual else found))

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        if not query.is_cpu:
            return F.scaled_dot_product_attention(query, key, value, None if mask is None else mask.to(query.dtype))
        # For so few tokens, the CPU's fused kernel takes three to five times as long as this.
        scores = (query * self.sizes.head_width**-0.5) @ key.mT
        return (scores if mask is None else scores.add_(mask.to(scores.dtype))).softmax(-1) @ value


class DGSTA(GestureNetwork):
    """From (B, frames, 22, 3) joints in metres, relative to the first frame's palm, to logits."""

    method, sizes = "dg-sta", DGSTAArchitecture
    across_frames: Tensor

    def __init__(self, architecture: DGSTAArchitecture, is_sheared: bool = True) -> None:
        super().__init__(architecture, is_sheared)
        width, tokens = architecture.width, architecture.frames * JOINTS
        self.stem = nn.Sequential(nn.Linear(3, width), nn.ReLU(), _Norm(width), nn.Dropout(architecture.dropout))
        self.spatial, self.temporal = AttentionBlock(architecture, JOINTS), AttentionBlock(architecture, tokens)
        self.classifier = nn.Linear(width, architecture.classes)
        frame = torch.arange(tokens) // JOINTS
        is_seen = (frame[:, None] != frame) | torch.eye(tokens).bool()
        self.register_buffer("across_frames", is_seen.float().log(), persistent=False)

    def forward(self, joints: Tensor) -> Tensor:
        # The spatial mask is one block a frame, so each frame is a small attention of its own.
        tokens = self.spatial(self.stem(joints).flatten(0, 1)).view(len(joints), -1, self.architecture.width)
        return self.classifier(self.temporal(tokens, self.across_frames).mean(1)).float()

    def even_frames(self, length: Tensor) -> Tensor:
        """(B, frames) frame numbers. A sequence that is too short counts as padded with its last frame."""
        count = self.architecture.frames
        return (torch.linspace(0, 1, count, device=length.device) * (length[:, None].clamp_min(count) - 1)).round()

    def probabilities(self, joints_xyz_mm: Tensor, length: Tensor) -> Tensor:
        return self(centred(frames_at(joints_xyz_mm, length, self.even_frames(length)))).softmax(1)


def centred(joints_xyz_mm: Tensor) -> Tensor:
    return (joints_xyz_mm - joints_xyz_mm[:, :1, PALM, None]) / MM_PER_UNIT
