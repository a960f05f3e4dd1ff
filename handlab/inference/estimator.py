"""From one depth frame to joints and a mesh."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry import CropWindow, project
from handlab.geometry.precision import full_precision
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.stored import PACKAGED, read_stored
from handlab.metrics.fit import MeshFit, mesh_fit
from handlab.sensing.cameras import CameraLike, as_camera
from handlab.sensing.finder import find_hand
from handlab.sensing.frames import as_millimetres
from handlab.skeletons import HAND21

Side = Literal["left", "right"]
SideChoice = Literal["auto", "left", "right"]

_ROLLS = 4
_MM_PER_MISSING_OVERLAP = 15.0  # what a silhouette wholly off the hand adds to the fit's distance
_WORST_MISFIT_MM = 14.0  # past this, the thing that was found is not a hand
_VOTE_SOFTNESS_MM = 0.75  # a crop whose misfit is this much larger has 1 / e of the vote
_SAME_HAND_MM = 100.0  # the farthest that a hand is taken to move between frames
_MAX_RELUCTANCE_MM = 1.5  # a frame that favours the other side by more than this switches to it
_HALF_CONFIDENCE_MM = 8.0


@dataclass(frozen=True)
class Hand:
    """One hand, in the camera's frame: x right, y down, z forward.

    Attributes:
        joints_xyz_mm: (21, 3), in the order of `HandEstimator.joint_names`.
        joints_uv: (21, 2) column and row in the frame.
        confidence: (21,) from 0 to 1. It falls as turned copies of the frame disagree about the joint.
        vertices_xyz_mm: (V, 3).
        faces: (F, 3), wound outwards.
        side: How the hand looks in the image. A mirrored recording shows a right hand as a left.
        side_margin_mm: How much worse the other side fits, earlier frames included. 0 if the side was given.
        fit_mm: Mean distance from the observed points to the mesh.
        overlap: Share of the mesh's silhouette that lies on the observed hand.
    """

    joints_xyz_mm: NDArray[np.float32]
    joints_uv: NDArray[np.float32]
    confidence: NDArray[np.float32]
    vertices_xyz_mm: NDArray[np.float32]
    faces: NDArray[np.int64]
    side: Side
    side_margin_mm: float
    fit_mm: float
    overlap: float


class HandEstimator:
    """Finds the hand, centres on a first estimate, and lets four turned crops vote by how well their meshes fit."""

    joint_names = HAND21.joints

    def __init__(self, network: DSFNetwork, device: str = "cpu") -> None:
        self.network, self.device = network.to(device).eval(), torch.device(device)

    @classmethod
    def load(cls, weights: str | Path | None = None, device: str = "cpu") -> "HandEstimator":
        return cls(DSFNetwork.from_stored(read_stored(PACKAGED if weights is None else weights)), device)

    @torch.no_grad()
    @full_precision
    def __call__(
        self,
        depth_mm: ArrayLike,
        camera: CameraLike,
        hand: SideChoice = "auto",
        depth_scale: float | None = None,
        previous: Hand | None = None,
    ) -> Hand | None:
        """The hand in an H x W frame, or None if there is none.

        Args:
            depth_mm: Integer millimetres, or float metres or millimetres. Zero and NaN mean no reading.
            camera: A preset's name, or fx, fy, cx and cy.
            hand: How the hand looks in the image. `auto` takes whichever mirror image the mesh fits better.
            depth_scale: Millimetres in one unit of `depth_mm`, for other units.
            previous: The result for the frame before. If the hand is still near there, `auto` leans to its side.
        """
        if hand not in get_args(SideChoice):
            raise InputError(f"hand must be one of {', '.join(get_args(SideChoice))}, not {hand!r}.")
        frame, camera = as_millimetres(depth_mm, depth_scale), as_camera(camera)
        camera.check_fits(frame.shape)
        if (found := find_hand(frame, camera)) is None:
            return None
        depth, intrinsics, centre = (
            torch.as_tensor(x, dtype=torch.float32, device=self.device) for x in (frame, camera.intrinsics, found)
        )
        sides: list[Side] = ["right", "left"] if hand == "auto" else [hand]
        mirrored = torch.tensor([side == "left" for side in sides], device=self.device)
        first_joints, _ = self._estimate(depth, intrinsics, centre.expand(len(sides), 3), mirrored, rolls=1)
        joints, vertices = self._estimate(depth, intrinsics, first_joints.mean((1, 2)), mirrored, _ROLLS)

        meshes = vertices.flatten(0, 1)
        frames, centres = depth.expand(len(meshes), -1, -1), centre.expand(len(meshes), 3)
        fit = mesh_fit(meshes, self.network.hand.faces, frames, intrinsics, centres)
        fit = MeshFit(*(values.view(len(sides), _ROLLS) for values in fit))
        misfit = fit.distance_mm + _MM_PER_MISSING_OVERLAP * (1 - fit.overlap)
        cost = misfit.mean(1) + torch.tensor([_reluctance(side, previous, found) for side in sides]).to(misfit)
        side = int(cost.argmin())
        roll = int(misfit[side].argmin())
        if not misfit[side, roll] <= _WORST_MISFIT_MM:
            return None

        mean = ((-misfit[side] / _VOTE_SOFTNESS_MM).softmax(0)[:, None, None] * joints[side]).sum(0)
        spread_mm = (joints[side] - mean).norm(dim=-1).mean(0)
        faces = self.network.hand.faces
        return Hand(
            joints_xyz_mm=mean.cpu().numpy(),
            joints_uv=project(mean, intrinsics)[:, :2].cpu().numpy(),
            confidence=(0.5 ** (spread_mm / _HALF_CONFIDENCE_MM)).cpu().numpy(),
            vertices_xyz_mm=vertices[side, roll].cpu().numpy().copy(),
            faces=(faces.flip(1) if sides[side] == "left" else faces).cpu().numpy().copy(),
            side=sides[side],
            side_margin_mm=float(cost.max() - cost.min()),
            fit_mm=float(fit.distance_mm[side, roll]),
            overlap=float(fit.overlap[side, roll]),
        )

    def _estimate(
        self, depth: Tensor, intrinsics: Tensor, centres: Tensor, mirrored: Tensor, rolls: int
    ) -> tuple[Tensor, Tensor]:
        """Joints and vertices as (sides, rolls, N, 3), from evenly turned crops around each side's centre."""
        sizes, count = self.network.architecture, len(centres) * rolls
        window = CropWindow.around(
            centres.repeat_interleave(rolls, dim=0),
            centres.new_full((count,), self.network.cube_mm),
            sizes.aimed,
            torch.arange(count, device=self.device) % rolls * (2 * torch.pi / rolls),
            mirrored.repeat_interleave(rolls),
        )
        estimate = self.network(window.cut(depth.expand(count, -1, -1), intrinsics, sizes.crop_size), window)[-1]
        # A guided hand model has seen the pixel-wise joints and improves on them; an unguided one trails them.
        joints = window.xyz_to_sensor(
            estimate.hand.mesh.joints if sizes.guided else window.uvd_to_xyz(estimate.joints_uvd)
        )
        vertices = window.xyz_to_sensor(estimate.hand.mesh.vertices)
        return joints.unflatten(0, (-1, rolls)), vertices.unflatten(0, (-1, rolls))


def _reluctance(side: Side, previous: Hand | None, centre_xyz_mm: NDArray[np.float32]) -> float:
    """What it costs to change sides. A fist or a flat hand fits its mirror image almost as well."""
    if previous is None or previous.side == side:
        return 0
    is_same_hand = np.linalg.norm(previous.joints_xyz_mm.mean(0) - centre_xyz_mm) < _SAME_HAND_MM
    return min(previous.side_margin_mm, _MAX_RELUCTANCE_MM) if is_same_hand else 0
