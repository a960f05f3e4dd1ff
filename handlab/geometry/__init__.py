"""Cameras, crops, rendering and distances, as plain functions on tensors.

The camera frame has x right, y down and z forward, in millimetres. Pixel centres are at whole numbers.
`intrinsics` is fx, fy, cx, cy: shape (4,) for one camera, or (B, 4) for one per item.
"""

from handlab.geometry.cameras import back_project, depth_to_points, pixel_rays, project
from handlab.geometry.crops import CropWindow
from handlab.geometry.distance import squared_distance_to_mesh
from handlab.geometry.render import render_depth

__all__ = [
    "CropWindow",
    "back_project",
    "depth_to_points",
    "pixel_rays",
    "project",
    "render_depth",
    "squared_distance_to_mesh",
]
