"""The CPU's kernel for the nearest face, on arrays."""

import numba
import numpy as np

_CLUSTER = 32  # faces that share a bounding box and are tested together with vector instructions
_ZERO, _ONE, _TWO, _TINY, _FAR = (np.float32(value) for value in (0, 1, 2, 1e-30, 3e38))
_FAST_MATH = {"nsz", "arcp", "contract", "reassoc"}


def search(
    points: np.ndarray, vertices: np.ndarray, faces: np.ndarray, point_parts: np.ndarray, part_faces: np.ndarray
) -> np.ndarray:
    nearest = np.zeros(point_parts.shape, np.int64)
    if nearest.size:
        # Meshes that share faces keep their neighbours when they bend, so one grouping serves the batch.
        clusters, first_cluster = _group_faces(np.nan_to_num(vertices[0][faces].mean(1)), part_faces)
        _search_clusters(clusters, first_cluster, points, vertices, faces, point_parts, nearest)
    return nearest


@numba.njit(cache=True, nogil=True)
def _group_faces(centroids: np.ndarray, part_faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve each part along its longest side until the pieces are clusters: (C, _CLUSTER) and (P + 1,)."""
    clusters = np.empty((part_faces.sum() // _CLUSTER + len(part_faces), _CLUSTER), np.int64)
    # Unsigned, so that indexing by them needs no test for a negative index, which would stop vectorisation.
    first_cluster = np.zeros(len(part_faces) + 1, np.uint64)
    count = 0
    for part in range(len(part_faces)):
        pending = [np.flatnonzero(part_faces[part])]
        while pending:
            members = pending.pop()
            if len(members) <= _CLUSTER:
                for slot in range(_CLUSTER):
                    clusters[count, slot] = members[slot % len(members)]
                count += 1
                continue
            widest = centroids[:, 0][members]
            for axis in (1, 2):
                other = centroids[:, axis][members]
                if other.max() - other.min() > widest.max() - widest.min():
                    widest = other
            members = members[np.argsort(widest)]
            half = (len(members) + _CLUSTER) // (2 * _CLUSTER) * _CLUSTER
            pending.extend([members[:half], members[half:]])
        first_cluster[part + 1] = count
    return clusters[:count], first_cluster


@numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
def _search_clusters(
    clusters: np.ndarray,
    first_cluster: np.ndarray,
    points: np.ndarray,
    vertices: np.ndarray,
    faces: np.ndarray,
    point_parts: np.ndarray,
    nearest: np.ndarray,
) -> None:
    table = np.empty((len(clusters), 16, _CLUSTER), np.float32)
    low, high = np.empty((3, len(clusters)), np.float32), np.empty((3, len(clusters)), np.float32)
    bounds, distances = np.empty(len(clusters), np.float32), np.empty(_CLUSTER, np.float32)
    for mesh in range(len(points)):
        _tabulate(vertices[mesh], faces, clusters, table, low, high)
        for point in range(points.shape[1]):
            part = point_parts[mesh, point]
            if part < 0:
                continue
            x, y, z = points[mesh, point, 0], points[mesh, point, 1], points[mesh, point, 2]
            begin, end = first_cluster[part], first_cluster[part + 1]
            for i in range(begin, end):
                dx = max(low[0, i] - x, x - high[0, i], _ZERO)
                dy = max(low[1, i] - y, y - high[1, i], _ZERO)
                dz = max(low[2, i] - z, z - high[2, i], _ZERO)
                bounds[i] = dx * dx + dy * dy + dz * dz
            # The nearest box goes first, so that its answer rules out most of the others.
            start, start_bound = begin, _FAR
            for i in range(begin, end):
                if bounds[i] < start_bound:
                    start, start_bound = i, bounds[i]
            _measure_cluster(x, y, z, table, start, distances)
            best, slot = _smallest(distances)
            face = clusters[start, slot]
            for i in range(begin, end):
                if bounds[i] < best and i != start:
                    _measure_cluster(x, y, z, table, i, distances)
                    distance, slot = _smallest(distances)
                    if distance < best:
                        best, face = distance, clusters[i, slot]
            nearest[mesh, point] = face


@numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy")
def _tabulate(
    vertices: np.ndarray,
    faces: np.ndarray,
    clusters: np.ndarray,
    table: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    """Fill in each cluster's box, and each face's corner, edges, their products and reciprocals."""
    for i in range(len(clusters)):
        for axis in range(3):
            least, most = _FAR, -_FAR
            for slot in range(_CLUSTER):
                face = clusters[i, slot]
                a, b, c = (
                    vertices[faces[face, 0], axis],
                    vertices[faces[face, 1], axis],
                    vertices[faces[face, 2], axis],
                )
                table[i, axis, slot], table[i, 3 + axis, slot], table[i, 6 + axis, slot] = a, b - a, c - a
                least, most = min(least, a, b, c), max(most, a, b, c)
            low[axis, i], high[axis, i] = least, most
        for slot in range(_CLUSTER):
            bb = bc = cc = _ZERO
            for axis in range(3):
                ab, ac = table[i, 3 + axis, slot], table[i, 6 + axis, slot]
                bb, bc, cc = bb + ab * ab, bc + ab * ac, cc + ac * ac
            table[i, 9, slot], table[i, 10, slot], table[i, 11, slot] = bb, bc, cc
            for row, value in enumerate((bb, cc, bb - _TWO * bc + cc, bb * cc - bc * bc)):
                table[i, 12 + row, slot] = _ONE / value if value > _TINY else _ZERO


@numba.njit(cache=True, fastmath=_FAST_MATH, error_model="numpy", inline="always")
def _measure_cluster(x: float, y: float, z: float, table: np.ndarray, i: int, distances: np.ndarray) -> None:
    """The candidates of `triangles.closest_point`, without branches so that the loop is vectorised."""
    for slot in range(len(distances)):
        px, py, pz = x - table[i, 0, slot], y - table[i, 1, slot], z - table[i, 2, slot]
        pb = px * table[i, 3, slot] + py * table[i, 4, slot] + pz * table[i, 5, slot]
        pc = px * table[i, 6, slot] + py * table[i, 7, slot] + pz * table[i, 8, slot]
        bb, bc, cc = table[i, 9, slot], table[i, 10, slot], table[i, 11, slot]
        on_ab, on_ac = _unit(pb * table[i, 12, slot]), _unit(pc * table[i, 13, slot])
        on_bc = _unit((pc - pb + bb - bc) * table[i, 14, slot])
        inner_b = _unit((cc * pb - bc * pc) * table[i, 15, slot])
        inner_c = min(_unit((bb * pc - bc * pb) * table[i, 15, slot]), _ONE - inner_b)
        distances[slot] = min(
            _squared_offset(px, py, pz, table, i, slot, inner_b, inner_c),
            _squared_offset(px, py, pz, table, i, slot, on_ab, _ZERO),
            _squared_offset(px, py, pz, table, i, slot, _ZERO, on_ac),
            _squared_offset(px, py, pz, table, i, slot, _ONE - on_bc, on_bc),
        )


@numba.njit(cache=True, fastmath=_FAST_MATH, inline="always")
def _squared_offset(
    px: float, py: float, pz: float, table: np.ndarray, i: int, slot: int, b: np.float32, c: np.float32
) -> float:
    dx = px - b * table[i, 3, slot] - c * table[i, 6, slot]
    dy = py - b * table[i, 4, slot] - c * table[i, 7, slot]
    dz = pz - b * table[i, 5, slot] - c * table[i, 8, slot]
    return dx * dx + dy * dy + dz * dz


@numba.njit(cache=True, fastmath=_FAST_MATH, inline="always")
def _unit(value: np.float32) -> np.float32:
    return min(max(value, _ZERO), _ONE)


@numba.njit(cache=True, inline="always")
def _smallest(distances: np.ndarray) -> tuple[np.float32, int]:
    best, where = _FAR, 0
    for slot in range(_CLUSTER):
        if distances[slot] < best:
            best, where = distances[slot], slot
    return best, where
