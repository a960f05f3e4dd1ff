"""Superquadrics and boxes, from which bodies, furniture and things are built."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.meshes import tube_faces
from handlab.geometry.rng import Rng

_RINGS, _SIDES = 7, 12
SHARP, ROUND = 0.12, 1.0


class Solids(NamedTuple):
    """Any leading axes, which the four share. A solid of no size draws nothing.

    Attributes:
        centre: (..., 3).
        rotation: (..., 3, 3) from the solid's own axes.
        half_size: (..., 3).
        roundness: (..., 2) around its own z and along it, from `SHARP` to `ROUND`: a box, a can, a ball.
    """

    centre: Tensor
    rotation: Tensor
    half_size: Tensor
    roundness: Tensor

    def only(self, present: Tensor) -> "Solids":
        return self._replace(half_size=self.half_size * present[..., None])

    def moved(self, rotation: Tensor, translation: Tensor) -> "Solids":
        centre = (rotation @ self.centre[..., None])[..., 0] + translation
        return self._replace(centre=centre, rotation=rotation @ self.rotation)

    def holds(self, points: Tensor, margin: float = 0) -> Tensor:
        """(..., N) which of (..., N, 3) points lie inside, or about `margin` outside."""
        local = ((points - self.centre[..., None, :]) @ self.rotation / (self.half_size[..., None, :] + margin)).abs()
        (x, y, z), (around, along) = local.clamp_max(2).unbind(-1), (2 / self.roundness[..., None, :]).unbind(-1)
        return (x**around + y**around) ** (along / around) + z**along < 1

    def reach(self, direction: Tensor) -> Tensor:
        """(...) how far the surface extends from the centre along (..., 3) unit directions."""
        return ((self.vertices() - self.centre[..., None, :]) @ direction[..., None]).amax((-2, -1))

    def vertices(self) -> Tensor:
        """(..., V, 3)."""
        device, (around, along) = self.centre.device, self.roundness[..., None].unbind(-2)
        latitude = torch.linspace(-torch.pi / 2, torch.pi / 2, _RINGS, device=device)
        longitude = (torch.arange(_SIDES, device=device) + 0.5) * (2 * torch.pi / _SIDES)
        radius, z = (_power(wave, along)[..., None] for wave in (latitude.cos().round(decimals=5), latitude.sin()))
        x, y = (radius * _power(wave, around)[..., None, :] for wave in (longitude.cos(), longitude.sin()))
        return self._placed(torch.stack([x, y, z.expand_as(x)], dim=-1).flatten(-3, -2))

    def mesh(self, lumps_mm: Tensor | None = None, rng: Rng | None = None) -> tuple[Tensor, Tensor]:
        """(B, N) solids as one mesh for each row, with any (B,) deviation added to its vertices."""
        vertices = self.vertices()
        if lumps_mm is not None and rng is not None:
            deviation = lumps_mm[:, None, None].minimum(self.half_size.amin(-1, keepdim=True))
            vertices = vertices + deviation[..., None] * rng.normal(1, *vertices.shape)
        return _merged(vertices, tube_faces(_RINGS, _SIDES))

    def box_mesh(self) -> tuple[Tensor, Tensor]:
        """Likewise, as plain boxes. A large solid is drawn far sooner so, since each face costs its bounding box."""
        square = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        corners = constant([(x, y, z) for z in (-1, 1) for x, y in square], self.centre)
        lids = torch.tensor([[0, 2, 1], [0, 3, 2], [4, 5, 6], [4, 6, 7]])
        return _merged(self._placed(corners), torch.cat([tube_faces(2, 4), lids]))

    def _placed(self, unit_points: Tensor) -> Tensor:
        return unit_points @ (self.rotation * self.half_size[..., None, :]).mT + self.centre[..., None, :]


def joined(*groups: Solids) -> Solids:
    """(B, N) groups, side by side."""
    return Solids(*(torch.cat(parts, dim=1) for parts in zip(*groups, strict=True)))


def rods(start: Tensor, end: Tensor, radius: Tensor) -> Solids:
    """Round bars with blunt ends, which cover these (..., 3) points."""
    length = (end - start).norm(dim=-1)
    half_size = torch.stack([radius, radius, length / 2 + 0.7 * radius], dim=-1)
    return Solids(
        (start + end) / 2, facing(end - start), half_size, constant([ROUND, 0.4], start).expand(*length.shape, 2)
    )


def facing(direction: Tensor) -> Tensor:
    """(..., 3, 3) that turn z along (..., 3) directions and keep x level, as a camera is held."""
    z = F.normalize(direction, dim=-1)
    x = F.normalize(torch.stack([z[..., 2] + 1e-6, torch.zeros_like(z[..., 0]), -z[..., 0]], dim=-1), dim=-1)
    return torch.stack([x, torch.linalg.cross(z, x), z], dim=-1)


def _power(values: Tensor, exponent: Tensor) -> Tensor:
    return values.sign() * values.abs() ** exponent


def _merged(vertices: Tensor, faces: Tensor) -> tuple[Tensor, Tensor]:
    firsts = torch.arange(vertices.shape[1])[:, None, None] * vertices.shape[2]
    return vertices.flatten(1, 2), constant((faces + firsts).flatten(0, 1), vertices, torch.int64)
