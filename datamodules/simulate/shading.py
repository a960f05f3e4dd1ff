"""Meshes as colour pictures."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.meshes import tube_faces
from handlab.ops.visible_faces import visible_faces
from handlab.sensing.photos import Photo

_PALE_SKIN, _DARK_SKIN = np.array([245.0, 205.0, 180.0]), np.array([110.0, 72.0, 52.0])
_PANELS = 12


def skin_colour(rng: np.random.Generator) -> np.ndarray:
    return _DARK_SKIN + rng.random() * (_PALE_SKIN - _DARK_SKIN)


def backdrop(size: tuple[int, int], rng: np.random.Generator) -> Photo:
    """Soft light, and some panels with hard edges."""
    picture = cv2.resize(rng.integers(30, 200, (4, 5, 3), np.uint8), size[::-1], interpolation=cv2.INTER_CUBIC)
    for first, second in (rng.random((_PANELS, 2, 2)) * size[::-1]).astype(int).tolist():
        panel = cv2.rectangle(picture.copy(), first, second, rng.integers(0, 255, 3).tolist(), cv2.FILLED)
        picture = cv2.addWeighted(picture, 0.7, panel, 0.3, 0)
    return picture  # type: ignore[return-value]


def shaded(
    vertices: Tensor, faces: Tensor, colours: np.ndarray, intrinsics: Tensor, behind: Photo, light: np.ndarray
) -> Photo:
    """One mesh of (V, 3) vertices in the camera's frame and (F, 3) colours, lit from a direction, before a picture."""
    a, b, c = vertices[faces].unbind(1)
    normals = F.normalize(torch.linalg.cross(b - a, c - a))
    facing = -normals * torch.linalg.vecdot(normals, a).sign()[:, None]
    brightness = 0.35 + 0.65 * (facing.numpy() @ (light / np.linalg.norm(light))).clip(0)
    seen = visible_faces(vertices[None], faces, intrinsics[None], (behind.shape[0], behind.shape[1]))[0][0].numpy()
    picture, covered = behind.copy(), seen >= 0
    picture[covered] = (colours * brightness[:, None]).astype(np.uint8)[seen[covered]]
    return cv2.GaussianBlur(picture, (3, 3), 0.6)  # type: ignore[return-value]


def random_light(rng: np.random.Generator) -> np.ndarray:
    """From somewhere on the camera's side."""
    return np.array([*rng.normal(0, 0.6, 2), -1.0])


def unit_sphere(rings: int = 20, sides: int = 28) -> tuple[Tensor, Tensor]:
    latitude, longitude = (
        torch.linspace(0, torch.pi, rings)[:, None],
        torch.arange(sides) * (2 * torch.pi / sides),
    )
    parts = (
        latitude.sin() * longitude.cos(),
        -latitude.cos().expand(-1, sides),
        latitude.sin() * longitude.sin(),
    )
    return torch.stack(parts, dim=-1).view(-1, 3), tube_faces(rings, sides)
