"""Differentiable point-to-mesh distance: search without gradient, then differentiate one face per point."""

import torch
from torch import Tensor

from handlab.geometry.meshes import check_mesh, require
from handlab.geometry.precision import full_precision
from handlab.ops import vectors
from handlab.ops.nearest_faces import nearest_faces
from handlab.ops.triangles import closest_point, offset_from_point


@full_precision
def squared_distance_to_mesh(
    points: Tensor,
    vertices: Tensor,
    faces: Tensor,
    point_parts: Tensor | None = None,
    part_faces: Tensor | None = None,
) -> Tensor:
    """Exact squared distance from each point to its nearest triangle, with gradients for both.

    A face with no area counts as the segment or point that it has become.

    Args:
        points: (B, N, 3).
        vertices: (B, V, 3).
        faces: (F, 3), shared by the batch.
        point_parts: (B, N) the part of the mesh that each point is measured against. A point with a
            negative part is skipped and gets 0. By default all are measured against part 0.
        part_faces: (P, F) true where a part owns a face. By default part 0 is the whole mesh.

    Returns:
        (B, N).
    """
    check_mesh(vertices, faces)
    if points.ndim != 3 or points.shape[::2] != (len(vertices), 3):
        raise ValueError(f"points must have shape ({len(vertices)}, N, 3), not {tuple(points.shape)}")
    faces = faces.to(vertices.device, torch.int64)
    if point_parts is None:
        point_parts = faces.new_zeros(points.shape[:2])
    if part_faces is None:
        part_faces = faces.new_ones((1, len(faces)), dtype=torch.bool)
    _check_parts(point_parts, part_faces, points, faces)

    face = nearest_faces(points.detach(), vertices.detach(), faces, point_parts.long(), part_faces.bool())
    a, b, c = vectors.corners(vertices, faces[face])
    ab, ac, ap = vectors.subtract(b, a), vectors.subtract(c, a), vectors.subtract(vectors.split(points), a)
    # Sliding the closest point along the face changes nothing to first order, so its weights are constants.
    with torch.no_grad():
        weights = closest_point(ap, ab, ac)
    offset = offset_from_point(ap, ab, ac, *weights)
    return torch.where(point_parts >= 0, vectors.dot(offset, offset), 0)


def _check_parts(point_parts: Tensor, part_faces: Tensor, points: Tensor, faces: Tensor) -> None:
    if point_parts.shape != points.shape[:2] or part_faces.shape[1:] != faces.shape[:1]:
        raise ValueError("point_parts must have shape (B, N) and part_faces shape (P, F)")
    are_sound = (point_parts < len(part_faces)).all() & part_faces.any(1).all()
    require(are_sound, "every part in point_parts must be a row of part_faces with at least one face")
