"""A forearm, bare or in a sleeve, to attach to a hand."""

import roma
import torch
from torch import Tensor

from handlab.geometry.constants import constant
from handlab.geometry.meshes import tube_faces
from handlab.geometry.rng import Rng

_SIDES = 12
# Each ring's distance from the wrist, half thickness and half breadth (mm), and share of the wrist's bend.
_RINGS = (
    (-4, 15, 21, 0.0),
    (12, 18, 24, 0.7),
    (35, 19, 25, 1.0),
    (60, 21, 27, 1.0),
    (66, 22, 28, 1.0),
    (150, 32, 36, 1.0),
    (250, 36, 38, 1.0),
    (275, 0, 0, 1.0),
)
_USUAL_CUFF_RING = 4


def forearm_mesh(bend: Tensor, girth: Tensor, clothing_mm: Tensor) -> tuple[Tensor, Tensor]:
    """Vertices (B, V, 3) and faces, in the frame of a resting hand whose wrist is at the origin.

    Args:
        bend: (B, 3) axis-angle from the hand's own axis to the forearm's.
        girth: (B,) relative to a slender arm.
        clothing_mm: What is added to the radius. It broadcasts to (B, rings, sides).
    """
    along, thickness, breadth, share = constant(_RINGS, bend).T[..., None]
    padding, widening = clothing_mm * (thickness > 0), 1 + (girth[:, None, None] - 1) * share
    angle = torch.arange(_SIDES, device=bend.device) * (2 * torch.pi / _SIDES)
    y, z = (thickness * widening + padding) * angle.cos(), (breadth * widening + padding) * angle.sin()
    straight = torch.stack([along.expand_as(y), y, z], dim=-1)
    vertices = straight @ roma.rotvec_to_rotmat(bend[:, None] * share).mT
    return vertices.flatten(1, 2), constant(tube_faces(len(_RINGS), _SIDES), bend, torch.int64)


def plain_sleeve(thickness_mm: float) -> Tensor:
    return thickness_mm * (torch.arange(len(_RINGS))[:, None] >= _USUAL_CUFF_RING)


def sample_clothing(rng: Rng, *shape: int) -> Tensor:
    """(*shape, rings, sides) for `forearm_mesh`: nothing, a creased sleeve, or a watch."""
    ring = torch.arange(len(_RINGS), device=rng.device)[:, None]
    creases = rng.uniform(0.6, 1.4, *shape, len(_RINGS), _SIDES)
    sleeve_mm = rng.uniform(2, 20, *shape, 1, 1) * creases * (ring >= 1 + rng.integers(5, *shape, 1, 1))
    watch_mm = rng.uniform(3, 9, *shape, 1, 1) * (ring == 2)
    return sleeve_mm * rng.chance(0.35, *shape, 1, 1) + watch_mm * rng.chance(0.1, *shape, 1, 1)


def sample_forearms(count: int, rng: Rng) -> tuple[Tensor, Tensor]:
    """Forearms of many builds at many wrist angles: bare, in creased sleeves, with a watch, or cut short."""
    # A hand bent back to face a camera leaves the arm behind it, which is a positive turn about z.
    flexion = (18 + rng.normal(35, count)).clamp(-65, 88)
    bend = torch.stack([rng.normal(6, count), rng.normal(15, count), flexion], dim=-1).deg2rad()
    ring = torch.arange(len(_RINGS), device=rng.device)[:, None]
    clothing_mm = sample_clothing(rng, count)
    vertices, faces = forearm_mesh(bend, rng.uniform(0.9, 1.45, count), clothing_mm)

    # Some datasets keep only what is near the hand.
    last_ring = torch.where(rng.chance(0.12, count, 1), 2 + rng.integers(4, count, 1), len(_RINGS))
    rings, rows = vertices.unflatten(1, (len(_RINGS), _SIDES)), torch.arange(count, device=rng.device)[:, None]
    return rings[rows, ring.T.minimum(last_ring)].flatten(1, 2), faces
