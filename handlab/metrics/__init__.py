"""Scores, as torchmetrics that are exact however the frames are shared among processes."""

from handlab.geometry.mesh_fit import MeshFit, mesh_fit
from handlab.metrics.bodies import MPJPE
from handlab.metrics.joints import AJE, CAJE, SuccessRate
from handlab.metrics.keypoints import PCK, PCKh
from handlab.metrics.per_frame import FrameMeans

__all__ = ["AJE", "CAJE", "MPJPE", "PCK", "FrameMeans", "MeshFit", "PCKh", "SuccessRate", "mesh_fit"]
