"""A forearm, bare or in a sleeve, to attach to a hand."""

import roma
import torch
from torch import Tensor

from handlab.geometry.draws import Draws
from handlab.geometry.meshes import tube_faces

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
_FIRST_SLEEVE_RING = 4


def forearm_mesh(bend: Tensor, girth: Tensor, sleeve_mm: Tensor) -> tuple[Tensor, Tensor]:
    """Vertices (B, V, 3) and faces, in the frame of a resting hand whose wrist is at the origin.

    Args:
        bend: (B, 3) axis-angle from the hand's own axis to the forearm's.
        girth: (B,) relative to a slender arm.
        sleeve_mm: (B,) what clothing adds to the radius.
    """
    along, thickness, breadth, share = bend.new_tensor(_RINGS).T[..., None]
    ring = torch.arange(len(_RINGS), device=bend.device)[:, None]
    padding = sleeve_mm[:, None, None] * ((ring >= _FIRST_SLEEVE_RING) & (thickness > 0))
    widening = 1 + (girth[:, None, None] - 1) * share
    angle = torch.arange(_SIDES, device=bend.device) * (2 * torch.pi / _SIDES)
    y, z = (thickness * widening + padding) * angle.cos(), (breadth * widening + padding) * angle.sin()
    straight = torch.stack([along.expand_as(y), y, z], dim=-1)
    vertices = straight @ roma.rotvec_to_rotmat(bend[:, None] * share).mT
    return vertices.flatten(1, 2), tube_faces(len(_RINGS), _SIDES).to(bend.device)


def sample_forearms(count: int, draws: Draws) -> tuple[Tensor, Tensor]:
    """Forearms of many builds at many wrist angles."""
    # A hand bent back to face a camera leaves the arm behind it, which is a positive turn about z.
    flexion = (15 + draws.normal(32, count)).clamp(-60, 85)
    bend = torch.stack([draws.normal(6, count), draws.normal(13, count), flexion], dim=-1).deg2rad()
    sleeve_mm = draws.uniform(2, 16, count) * draws.chance(0.35, count)
    return forearm_mesh(bend, draws.uniform(0.9, 1.4, count), sleeve_mm)
