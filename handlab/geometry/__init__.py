"""Cameras, crops, rendering, distances and several views, as plain functions on tensors.

The camera frame has x right, y down and z forward, in millimetres. Pixel centres are at whole numbers.
`intrinsics` is fx, fy, cx, cy: shape (4,) for one camera, or (B, 4) for one per item.
"""

from handlab.geometry.crops import CropWindow
from handlab.geometry.distance import squared_distance_to_mesh
from handlab.geometry.lenses import distort, to_cameras, undistort
from handlab.geometry.render import render_depth
from handlab.geometry.rigs import metric_cameras
from handlab.geometry.triangulation import triangulate
from handlab.geometry.trifocal import (
    cameras_from_trifocal,
    fundamental_matrices,
    transfer_errors,
    transfer_points,
    trifocal_from_cameras,
)
from handlab.geometry.trifocal_fitting import robust_trifocal, trifocal_from_points
from handlab.ops.pinhole import back_project, depth_to_points, pixel_rays, project

__all__ = [
    "CropWindow",
    "back_project",
    "cameras_from_trifocal",
    "depth_to_points",
    "distort",
    "fundamental_matrices",
    "metric_cameras",
    "pixel_rays",
    "project",
    "render_depth",
    "robust_trifocal",
    "squared_distance_to_mesh",
    "to_cameras",
    "transfer_errors",
    "transfer_points",
    "triangulate",
    "trifocal_from_cameras",
    "trifocal_from_points",
    "undistort",
]
