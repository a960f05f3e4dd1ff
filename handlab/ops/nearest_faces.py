"""The nearest face to each point: a compiled search for CPUs, and a torch one for any device."""

from collections.abc import Iterator

import torch
from torch import Tensor

from handlab.ops import vectors
from handlab.ops.nearest_faces_cpu import group_faces, search_clusters
from handlab.ops.triangles import closest_point, offset_from_point

_BOUNDED_AT_ONCE, _MEASURED_AT_ONCE = 1 << 25, 1 << 22  # pairs of a point and a face
_FACE_BITS = 32


def nearest_faces(points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor) -> Tensor:
    """(B, N) index of the nearest face among those of each point's part. Skipped points get any face."""
    # Centring keeps float32 accurate for a mesh that is far from the origin.
    origin = vertices.nanmean(1, keepdim=True)
    search = nearest_faces_numba if vertices.is_cpu else nearest_faces_torch
    return search((points - origin).float(), (vertices - origin).float(), faces, point_parts, part_faces)


def nearest_faces_numba(
    points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor
) -> Tensor:
    nearest = torch.zeros(point_parts.shape, dtype=torch.int64)
    if nearest.numel():
        # Meshes that share faces keep their neighbours when they bend, so one grouping serves the batch.
        centroids = vertices[0][faces].mean(1).nan_to_num()
        clusters, first_cluster = group_faces(centroids.numpy(), part_faces.contiguous().numpy())
        arrays = (tensor.contiguous().numpy() for tensor in (points, vertices, faces, point_parts, nearest))
        search_clusters(clusters, first_cluster, *arrays)
    return nearest


def nearest_faces_torch(
    points: Tensor, vertices: Tensor, faces: Tensor, point_parts: Tensor, part_faces: Tensor
) -> Tensor:
    corners = vertices[:, faces]
    by_face = [vectors.split(corner.flatten(0, 1)) for corner in corners.unbind(2)]
    by_point = vectors.split(points.flatten(0, 1))
    # A key is the bits of a distance and then the face's number, so the smallest key names the nearest face.
    keys = torch.full_like(point_parts.flatten(), 2**63 - 2**_FACE_BITS)
    for mesh, point, face in _candidates(points, corners, point_parts, part_faces):
        point_row, face_row = point.add(mesh, alpha=points.shape[1]), face.add(mesh, alpha=len(faces))
        p, (a, b, c) = vectors.take(by_point, point_row), (vectors.take(corner, face_row) for corner in by_face)
        ab, ac, ap = vectors.subtract(b, a), vectors.subtract(c, a), vectors.subtract(p, a)
        offset = offset_from_point(ap, ab, ac, *closest_point(ap, ab, ac))
        bits = vectors.dot(offset, offset).nan_to_num_(torch.inf).view(torch.int32).long()
        keys.scatter_reduce_(0, point_row, face.add(bits, alpha=2**_FACE_BITS), "amin")
    return (keys % 2**_FACE_BITS).view_as(point_parts)


def _candidates(points: Tensor, corners: Tensor, point_parts: Tensor, part_faces: Tensor) -> Iterator[vectors.Vector]:
    """The mesh, point and face of every pair that could be the nearest, some at a time."""
    centres, foreign = corners.mean(2), ~part_faces
    radii = (corners - centres[:, :, None]).norm(dim=-1).amax(-1)
    step = max(_BOUNDED_AT_ONCE // max(radii.numel(), 1), 1)
    for begin in range(0, points.shape[1], step):
        chunk, parts = points[:, begin : begin + step], point_parts[:, begin : begin + step]
        # A face is no nearer than its bounding sphere, and no farther than its centre.
        to_centre = torch.cdist(chunk, centres).masked_fill_(foreign[parts.clamp_min(0)], torch.inf)
        farthest = to_centre.amin(-1).masked_fill_(parts < 0, -torch.inf)
        pairs = (to_centre.sub_(radii[:, None]) <= farthest[..., None]).flatten().nonzero()[:, 0]
        for pair in pairs.split(_MEASURED_AT_ONCE):
            row, face = pair // radii.shape[1], pair % radii.shape[1]
            yield row // chunk.shape[1], row % chunk.shape[1] + begin, face
