"""Moves a nearly right hand onto the surface that a depth camera saw."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from handlab.geometry.meshes import vertex_normals
from handlab.hand.fitting.solver import Anchor, HandSolver, HandState, Linearised, Rows, point_rows

_MOST_POINTS = 600
_REACH_MM = 25.0  # a point that is farther from the first mesh is not the hand's
_FACING = -0.1  # cosine between a normal and the way to the camera, below which a vertex cannot have been seen
_OUTLINE_STRIDE = 2


@dataclass(frozen=True)
class DepthFitting:
    """A weight says how much a millimetre of that kind counts.

    Attributes:
        steps: Of Gauss-Newton.
        joint: Weight of each joint's distance from where the network put it.
        surface: Weight of all the points together, along the mesh's normals.
        outlier_mm: A point this far from the mesh has half its weight.
        outline: Weight of all the vertices together, by how far they stick out of the observed silhouette.
        gap_mm: How far they may do so for nothing, since the points are some way apart.
        angle_stiffness: Millimetres that a radian away from the network's angle counts as.
        shape_stiffness: Likewise for a shape coefficient.
    """

    steps: int = 3
    joint: float = 1.0
    surface: float = 12.0
    outlier_mm: float = 5.0
    outline: float = 10.0
    gap_mm: float = 2.5
    angle_stiffness: float = 10.0
    shape_stiffness: float = 3.0

    def __call__(
        self,
        solver: HandSolver,
        state: HandState,
        joints_xyz_mm: Tensor,
        points_xyz_mm: Tensor,
        is_hidden: Tensor | None = None,
    ) -> HandState:
        """Fit one hand to (21, 3) joints and (N, 3) points, seen from a camera at the origin.

        Args:
            is_hidden: (V,) vertices behind other things, which may lie outside the points' silhouette.
        """
        outlined = torch.arange(0, len(solver.hand.template), _OUTLINE_STRIDE, device=points_xyz_mm.device)
        counts = torch.ones_like(outlined) if is_hidden is None else ~is_hidden[outlined]
        anchor = Anchor(state.angles, state.angles.new_tensor(self.angle_stiffness), state.shape, self.shape_stiffness)
        response, weight = solver.shape_response(state), joints_xyz_mm.new_tensor([self.joint])
        for step in range(self.steps):
            linear = solver.linearise(state, response)
            if step == 0:
                points_xyz_mm = points_xyz_mm[_nearest(points_xyz_mm, linear.mesh.vertices[0, ::4])[0] < _REACH_MM]
            rows = [point_rows(linear.joints, linear.mesh.joints, joints_xyz_mm, weight)]
            if len(points_xyz_mm):
                some = points_xyz_mm[step :: max(len(points_xyz_mm) // _MOST_POINTS, 1)]
                rows += [
                    self._surface_rows(linear, solver.hand.faces, some),
                    self._outline_rows(linear, outlined, counts, points_xyz_mm),
                ]
            state = solver.step(state, anchor, *rows)
        return state

    def _surface_rows(self, linear: Linearised, faces: Tensor, points: Tensor) -> Rows:
        vertices = linear.mesh.vertices[0]
        normals = vertex_normals(vertices, faces)
        hidden = torch.linalg.vecdot(normals, -F.normalize(vertices)) < _FACING
        distances, nearest = _nearest(points, vertices + 1e3 * hidden[:, None])
        weights = self.surface / max(len(points), 1) ** 0.5 / (1 + (distances / self.outlier_mm).square())
        return _along(linear, nearest, normals[nearest], points - vertices[nearest], weights)

    def _outline_rows(self, linear: Linearised, index: Tensor, counts: Tensor, points: Tensor) -> Rows:
        vertices = linear.mesh.vertices[0, index]
        rays, point_rays = vertices / vertices[:, 2:], points / points[:, 2:]
        offsets = (point_rays[_nearest(rays, point_rays)[1]] - rays) * vertices[:, 2:]
        excess = (offsets.norm(dim=1) - self.gap_mm).relu()
        weights = self.outline / len(index) ** 0.5 * counts * (excess > 0) / (1 + (excess / self.outlier_mm).square())
        directions = F.normalize(offsets)
        return _along(linear, index, directions, directions * excess[:, None], weights)


def _along(linear: Linearised, vertices: Tensor, directions: Tensor, offsets: Tensor, weights: Tensor) -> Rows:
    """Ask these vertices to move by the part of their offsets that lies along their directions."""
    weighted = directions * weights[:, None]
    jacobian = (linear.vertices[0].index_select(0, vertices) * weighted[..., None]).sum(1)
    return Rows(jacobian[None], torch.linalg.vecdot(weighted, offsets)[None])


def _nearest(points: Tensor, others: Tensor) -> tuple[Tensor, Tensor]:
    """For each of (N, 3) points, the distance to the nearest of the others and which that is."""
    origin = points.mean(0)  # squares of small numbers keep their precision
    points, others = points - origin, others - origin
    squares, nearest = others.square().sum(1).addmm(points, others.T, alpha=-2).min(1)
    return (squares + points.square().sum(1)).relu().sqrt(), nearest
