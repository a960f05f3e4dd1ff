"""Vectors as separate x, y and z tensors.

Torch is several times slower over a last axis of length three than over three long tensors.
"""

import torch
from torch import Tensor

Vector = tuple[Tensor, Tensor, Tensor]


def split(points: Tensor) -> Vector:
    """(..., 3) to three contiguous (...) tensors."""
    x, y, z = points.movedim(-1, 0).contiguous()
    return x, y, z


def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def scaled(a: Vector, scale: Tensor) -> Vector:
    return a[0] * scale, a[1] * scale, a[2] * scale


def add_scaled(a: Vector, b: Vector, scale: Tensor) -> Vector:
    return (
        torch.addcmul(a[0], b[0], scale),
        torch.addcmul(a[1], b[1], scale),
        torch.addcmul(a[2], b[2], scale),
    )


def dot(a: Vector, b: Vector) -> Tensor:
    return (a[0] * b[0]).addcmul_(a[1], b[1]).addcmul_(a[2], b[2])


def cross(a: Vector, b: Vector) -> Vector:
    x, y, z = ((a[i] * b[j]).sub_(a[j] * b[i]) for i, j in ((1, 2), (2, 0), (0, 1)))
    return x, y, z


def take(vector: Vector, index: Tensor) -> Vector:
    """Gather along the last axis."""
    return vector[0].gather(-1, index), vector[1].gather(-1, index), vector[2].gather(-1, index)


def corners(vertices: Tensor, faces: Tensor) -> tuple[Vector, Vector, Vector]:
    """The three corners of each face, as (B, F) vectors, from (B, V, 3) and (F, 3) or (B, F, 3)."""
    coordinates = split(vertices)
    a, b, c = (take(coordinates, index.expand(len(vertices), -1)) for index in split(faces))
    return a, b, c
