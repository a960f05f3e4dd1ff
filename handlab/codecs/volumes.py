"""3D joints as the means of distributions over a volume (Sun et al., 2018)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.precision import full_precision

_NEAR = 1 / 12  # of the volume's side


@dataclass(frozen=True)
class VolumeCodec:
    """A cube of voxels that spans the crop, and `depth_mm` about the root joint.

    Attributes:
        size: Voxels a side.
        stride: Pixels a side of one voxel.
    """

    size: int
    stride: int
    depth_mm: float

    def _voxel(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """The first voxel's centre, and a voxel's sides."""
        sides = constant([self.stride, self.stride, self.depth_mm / self.size], like)
        return sides / 2 - constant([0.5, 0.5, self.depth_mm / 2], like), sides

    def encode(self, joints_uvd: Tensor) -> Tensor:
        """Crop pixels and millimetres of depth, to voxels."""
        first, sides = self._voxel(joints_uvd)
        return (joints_uvd - first) / sides

    @full_precision
    def marginals(self, logits: Tensor) -> Tensor:
        """(B, K, 3, S) probabilities along u, v and depth, from (B, K S, S, S) logits: by joint, depth, row, column."""
        by_cell = logits.permute(0, 2, 3, 1).unflatten(3, (-1, self.size))  # as they lie in memory
        masses = (by_cell - by_cell.detach().amax(4, keepdim=True).amax((1, 2), keepdim=True)).exp()
        plane, depth = masses.sum(4), masses.flatten(1, 2).sum(1)
        return torch.stack([plane.sum(1).mT, plane.sum(2).mT, depth], dim=2) / depth.sum(2)[..., None, None]

    @full_precision
    def expected(self, marginals: Tensor) -> Tensor:
        """(B, K, 3) voxels."""
        return (marginals * torch.arange(self.size, device=marginals.device)).sum(3)

    @full_precision
    def decode(self, marginals: Tensor) -> tuple[Tensor, Tensor]:
        """(B, K, 3) crop pixels and depths, and (B, K) how much of each distribution lies near that, in the picture."""
        voxels, (first, sides) = self.expected(marginals), self._voxel(marginals)
        apart = (torch.arange(self.size, device=voxels.device) - voxels[..., None]) / (_NEAR * self.size)
        near = (marginals * (-apart.square() / 2).exp()).sum(3)
        return voxels * sides + first, near[..., 0] * near[..., 1]
