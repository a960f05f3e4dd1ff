"""The operator for the nearest face to each point, and its plain reference."""

import torch
from torch import Tensor

from handlab.ops import dispatch, nearest_faces_cpu, vectors
from handlab.ops.triangles import closest_point, offset_from_point


@torch.library.custom_op("handlab::nearest_faces", mutates_args=())
def nearest_faces(points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor) -> Tensor:
    """(B, N) index of the nearest face among those of each point's part. Skipped points get any face."""
    # Centring keeps float32 accurate for a mesh that is far from the origin.
    origin = vertices.nanmean(1, keepdim=True)
    points, vertices = (points - origin).float(), (vertices - origin).float()
    if dispatch.runs_triton(vertices):
        from handlab.ops import nearest_faces_triton

        return nearest_faces_triton.search(points, vertices, faces, point_parts, part_faces)
    nearest = nearest_faces_cpu.search(*dispatch.on_host(points, vertices, faces, point_parts, part_faces))
    return torch.from_numpy(nearest).to(vertices.device)


@nearest_faces.register_fake
def _(points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor) -> Tensor:
    return point_parts.new_empty(point_parts.shape)


def nearest_of_all_pairs(
    points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor
) -> Tensor:
    """The reference, whose memory grows with points times faces."""
    a, b, c = (vectors.split(corner[:, None]) for corner in vertices[:, faces].unbind(2))
    ab, ac, ap = vectors.subtract(b, a), vectors.subtract(c, a), vectors.subtract(vectors.split(points[:, :, None]), a)
    offset = offset_from_point(ap, ab, ac, *closest_point(ap, ab, ac))
    return vectors.dot(offset, offset).where(part_faces[point_parts], torch.inf).argmin(-1)
