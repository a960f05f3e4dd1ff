"""From a place in a frame where a hand may be, to its joints and its mesh."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from handlab.geometry import CropWindow
from handlab.geometry.mesh_fit import MeshFit, Observation
from handlab.hand import HandMesh
from handlab.hand.depth_fitting import DepthFitting
from handlab.hand.solver import HandSolver, HandState
from handlab.inference.hands import Hand, Points, Side
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.parameter_heads import MM_PER_UNIT
from handlab.nn.packing import packed
from handlab.sensing.cameras import Camera
from handlab.sensing.frames import Depth
from handlab.sensing.lenses import to_pixels

_ROLLS = 4
_OFF_CENTRE_MM, _MOST_RECENTRINGS = 28.0, 2  # training moves the crop by up to 25 mm along each axis
_VOTE_SOFTNESS_MM = 0.75  # a crop whose misfit is this much larger has 1 / e of the vote
_HALF_CONFIDENCE_MM = 10.0
_IN_FRONT_MM, _BEHIND_MM = 100.0, 12.0  # where a reading may lie, from a vertex, and still bear it out
# A joint's expected error for each millimetre of doubt about it and about the whole hand, fitted on simulated sensors.
_ERROR_PER_OWN_DOUBT, _ERROR_PER_MEAN_DOUBT = 1.1, 1.3


class Guesses(NamedTuple):
    """The network's answers for some crops of one hand.

    Attributes:
        joints: (N, 21, 3) in the sensor's frame, from the better branch.
        doubt_mm: (N, 21) distance between the two branches' joints.
        vertices: (N, V, 3) in the sensor's frame.
        rotations: (N, 16, 3, 3) of the mesh, in its crop's frame, where it is a right hand.
        shape: (N, S).
        scale: (N,).
        wrist: (N, 3) of the mesh, in its crop's frame.
        turn: (N, 3, 3) from the sensor's frame to the crop's.
    """

    joints: Tensor
    doubt_mm: Tensor
    vertices: Tensor
    rotations: Tensor
    shape: Tensor
    scale: Tensor
    wrist: Tensor
    turn: Tensor


class Poser:
    """A DSF network made ready to answer, with what fits its meshes."""

    def __init__(self, network: DSFNetwork, device: str) -> None:
        self.network, self.device = packed(network.to(device)), torch.device(device)
        self.solver, self.fitting = HandSolver(self.network.hand), DepthFitting()
        faces = self.network.hand.faces.cpu().numpy()
        self.faces: dict[Side, np.ndarray] = {"right": faces, "left": faces[:, ::-1]}

    def tensor(self, values: np.ndarray | Sequence[float]) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


class Sighting:
    """One thing in one frame, which the hand finder centred at `centre_xyz_mm`."""

    def __init__(self, poser: Poser, depth_mm: Depth, camera: Camera, centre_xyz_mm: Points) -> None:
        self.poser, self.depth_mm, self.camera, self.centre_xyz_mm = poser, depth_mm, camera, centre_xyz_mm
        self._depth, self._intrinsics = poser.tensor(depth_mm)[None], poser.tensor(camera.intrinsics)

    @cached_property
    def _observation(self) -> Observation:
        return Observation(self._depth, self._intrinsics, self.poser.tensor(self.centre_xyz_mm)[None])

    def glance(self, sides: Sequence[Side], start_xyz_mm: Points) -> dict[Side, Guesses]:
        """One upright crop for each side, moved from `start_xyz_mm` onto the joints until they lie in its middle."""
        centres = self.poser.tensor(start_xyz_mm).expand(len(sides), 3)
        for _ in range(_MOST_RECENTRINGS + 1):
            guesses = self._guesses(centres, sides, None)
            earlier, centres = centres, guesses.joints.mean(1)
            if (centres - earlier).abs().max() < _OFF_CENTRE_MM:
                break
        return {side: Guesses(*(values[row : row + 1] for values in guesses)) for row, side in enumerate(sides)}

    def look_around(self, side: Side, first: Guesses) -> Guesses:
        """Evenly turned crops, centred on a first guess."""
        rolls = torch.arange(_ROLLS, device=self.poser.device) * (2 * torch.pi / _ROLLS)
        return self._guesses(first.joints.mean(1).expand(_ROLLS, 3), [side] * _ROLLS, rolls)

    def _guesses(self, centres: Tensor, sides: Sequence[Side], rolls: Tensor | None) -> Guesses:
        network, count = self.poser.network, len(centres)
        mirrored = torch.tensor([side == "left" for side in sides], device=centres.device) if "left" in sides else None
        window = CropWindow.around(centres, centres.new_full((count,), network.cube_mm), network.aimed, rolls, mirrored)
        crops = window.cut(self._depth.expand(count, -1, -1), self._intrinsics, network.crop_size)
        estimate = network(crops, window)[-1]
        hand, pixel_joints = estimate.hand, window.uvd_to_xyz(estimate.joints_uvd)
        return Guesses(
            window.xyz_to_sensor(network.better_joints(estimate, window)),
            (pixel_joints - hand.mesh.joints).norm(dim=-1) * (network.cube_mm / 2),
            window.xyz_to_sensor(hand.mesh.vertices),
            hand.rotations,
            hand.shape,
            hand.scale * (network.cube_mm / 2 / MM_PER_UNIT),
            window.xyz_to_camera(hand.mesh.joints[:, :1])[:, 0],
            window.rotation,
        )

    def fit(self, vertices_xyz_mm: Tensor) -> MeshFit:
        return self._observation.fit(vertices_xyz_mm, self.poser.network.hand.faces)

    def support(self, vertices_xyz_mm: Points) -> float:
        """The share of a mesh's vertices that lie on or behind what the sensor saw. It is far quicker than `fit`."""
        (x, y, z), (fx, fy, cx, cy), (height, width) = vertices_xyz_mm.T, self.camera.intrinsics, self.depth_mm.shape
        rows, columns = (np.nan_to_num(place).round() for place in (y / z * fy + cy, x / z * fx + cx))
        behind_mm = z - self.depth_mm[rows.clip(0, height - 1).astype(int), columns.clip(0, width - 1).astype(int)]
        return float(((behind_mm > -_BEHIND_MM) & (behind_mm < _IN_FRONT_MM)).mean())

    def hand(self, side: Side, margin_mm: float, guesses: Guesses, misfits_mm: Tensor | None = None) -> Hand:
        """Several guesses vote by their misfits, and the best mesh is then fitted to the frame. See `measured`."""
        vertices, joints, doubt_mm = guesses.vertices[0], guesses.joints[0], guesses.doubt_mm[0]
        if misfits_mm is not None and len(misfits_mm) > 1:
            votes = (-misfits_mm / _VOTE_SOFTNESS_MM).softmax(0)[:, None, None]
            vertices, joints = self._refined(guesses, int(misfits_mm.argmin()), (votes * guesses.joints).sum(0))
            doubt_mm = (guesses.doubt_mm + (guesses.joints - joints).norm(dim=-1)).mean(0) / 2
        joints_xyz_mm, vertices_xyz_mm, doubts_mm = (
            value.cpu().numpy().copy() for value in (joints, vertices, doubt_mm)
        )
        expected_mm = _ERROR_PER_OWN_DOUBT * doubts_mm + _ERROR_PER_MEAN_DOUBT * doubts_mm.mean()
        return Hand(
            joints_xyz_mm=joints_xyz_mm,
            joints_uv=to_pixels(joints_xyz_mm, self.camera),
            confidence=np.power(0.5, expected_mm / _HALF_CONFIDENCE_MM, dtype=np.float32),
            vertices_xyz_mm=vertices_xyz_mm,
            faces=self.poser.faces[side].copy(),
            side=side,
            side_margin_mm=margin_mm,
            fit_mm=math.nan,
            overlap=math.nan,
            centre_xyz_mm=self.centre_xyz_mm,
        )

    def measured(self, hand: Hand) -> Hand:
        """The hand with its fit to this frame."""
        distance_mm, overlap = map(float, self.fit(self.poser.tensor(hand.vertices_xyz_mm)[None]))
        return replace(hand, fit_mm=distance_mm, overlap=overlap, centre_xyz_mm=self.centre_xyz_mm)

    def _refined(self, guesses: Guesses, best: int, joints: Tensor) -> HandMesh:
        solver, turn, row = self.poser.solver, guesses.turn[best], slice(best, best + 1)
        rotations = guesses.rotations[row]
        angles = solver.angles(rotations[:, 1:])
        state = HandState(guesses.wrist[row], guesses.scale[row], rotations[:, 0], angles, guesses.shape[row])
        points = self._observation.points[self._observation.is_surface]
        mesh = solver.mesh(self.poser.fitting(solver, state, joints @ turn.T, points @ turn.T))
        return HandMesh(mesh.vertices[0] @ turn, mesh.joints[0] @ turn)
