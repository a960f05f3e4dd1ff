"""Triangle meshes: checks and topology."""

import torch
import torch.nn.functional as F
from torch import Tensor


def check_mesh(vertices: Tensor, faces: Tensor) -> None:
    """Refuse a batch of meshes that the compiled searches would read out of bounds."""
    if vertices.ndim != 3 or vertices.shape[-1] != 3 or not vertices.is_floating_point():
        raise ValueError(f"vertices must be floats of shape (B, V, 3), not {tuple(vertices.shape)}")
    if faces.ndim != 2 or faces.shape[-1] != 3 or not len(faces) or faces.is_floating_point():
        raise ValueError(f"faces must be integers of shape (F, 3) with F > 0, not {tuple(faces.shape)}")
    require(((faces >= 0) & (faces < vertices.shape[1])).all(), f"faces must index the {vertices.shape[1]} vertices")


def require(condition: Tensor, message: str) -> None:
    """Reading the answer would stall a GPU's queue or break a compiled graph, so there the device checks it."""
    if not condition.is_cpu or torch.compiler.is_compiling():
        torch._assert_async(condition, message)
    elif not condition:
        raise ValueError(message)


def boundary_edges(faces: Tensor) -> Tensor:
    """The (E, 2) directed edges that no other face shares. A closed mesh has none."""
    edges = torch.cat([faces[:, [0, 1]], faces[:, [1, 2]], faces[:, [2, 0]]])
    keys = torch.tensor([int(faces.max()) + 1, 1], device=faces.device)
    return edges[~torch.isin((edges * keys).sum(1), (edges.flip(1) * keys).sum(1))]


def tube_faces(rings: int, sides: int) -> Tensor:
    """Faces that join `rings` consecutive rings of `sides` vertices each."""
    here = torch.arange(rings * sides).view(rings, sides)
    beside = here.roll(-1, dims=1)
    lower = torch.stack([here[:-1], beside[:-1], beside[1:]], dim=-1)
    upper = torch.stack([here[:-1], beside[1:], here[1:]], dim=-1)
    return torch.cat([lower, upper]).view(-1, 3)


def join_meshes(*meshes: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
    """One mesh from several pairs of (B, V, 3) vertices and (F, 3) faces."""
    offset, faces = 0, []
    for part_vertices, part_faces in meshes:
        faces.append(part_faces + offset)
        offset += part_vertices.shape[1]
    return torch.cat([vertices for vertices, _ in meshes], dim=1), torch.cat(faces)


def vertex_normals(vertices: Tensor, faces: Tensor) -> Tensor:
    """(V, 3) unit normals of one mesh, each the mean of its faces' by area."""
    a, b, c = vertices[faces].unbind(1)
    face_normals = torch.linalg.cross(b - a, c - a).repeat_interleave(3, dim=0)
    return F.normalize(torch.zeros_like(vertices).index_add(0, faces.flatten(), face_normals), dim=1)
