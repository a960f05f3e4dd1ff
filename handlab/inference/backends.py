"""The torch back ends: arrays in, a network on its device, arrays out."""

import numpy as np
import roma
import torch
from torch import Tensor

from handlab.errors import InputError
from handlab.geometry import CropWindow
from handlab.geometry.mesh_fit import Surface
from handlab.geometry.precision import full_precision
from handlab.hand.fitting.depth import DepthFitting
from handlab.hand.fitting.solver import HandSolver, HandState
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.dsf.parameter_heads import MM_PER_UNIT
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.methods.tripose.scale import about_the_pelvis
from handlab.methods.weight_files import PACKAGED
from handlab.nn.fusing import can_be_fused, fuse_for_inference
from handlab.sensing.patches import Patch
from handlab.tracking.backends import DepthBackend, Fit, Hypotheses
from handlab.tracking.results import Points, Side


def usable_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"There is no device {name!r}. Name cpu, cuda or cuda:N.") from None
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch sees {torch.cuda.device_count()} CUDA device(s), so there is no {name}. Name cpu.")
    return device


class TorchDepthBackend:
    """A `DepthBackend`. The packaged network does what another cannot: say what a crop shows, and mesh the hand."""

    def __init__(self, network: DepthNetwork, device: str) -> None:
        self.device = usable_device(device)
        if self.device.type == "mps":
            raise InputError('The renderer needs operations that MPS lacks. Give device="cpu".')
        self._own = None if isinstance(network, DSFNetwork) else network.to(device).eval()
        meshing = network if isinstance(network, DSFNetwork) else DSFNetwork.load(PACKAGED)
        self._network = fuse_for_inference(meshing.to(device))
        self.judge: DepthBackend = self if meshing.classifier else TorchDepthBackend(DSFNetwork.load(PACKAGED), device)
        self.solver, self.faces = HandSolver(self._network.hand), self._network.hand.faces.cpu().numpy()

    def tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    @torch.inference_mode()
    @full_precision
    def predict(
        self, patch: Patch, centres_xyz_mm: Points, is_left: np.ndarray, rolls: Points | None = None
    ) -> Hypotheses:
        network = self._network
        crops, window = self._crops(network, patch, centres_xyz_mm, is_left, rolls)
        estimate = network(crops, window)[-1]
        hand, pixel_joints = estimate.hand, window.uvd_to_xyz(estimate.joints_uvd)
        answers = (
            window.xyz_to_sensor(network.better_joints(estimate, window)),
            (pixel_joints - hand.mesh.joints).norm(dim=-1) * (network.cube_mm / 2),
            window.xyz_to_sensor(hand.mesh.vertices),
            window.xyz_to_sensor(hand.mesh.joints[:, :1])[:, 0],
            window.rotation.mT @ hand.rotations[:, 0],
            roma.rotmat_to_rotvec(hand.rotations[:, 1:]),
            hand.shape,
            hand.scale * (network.cube_mm / 2 / MM_PER_UNIT),
            window.rotation,
            network.classify(estimate, window) if network.classifier else crops[:, 0, :0],
        )
        return Hypotheses(*map(_array, answers))

    @torch.inference_mode()
    def observe(self, patch: Patch) -> "_Observation":
        depth_mm, intrinsics, centre_xyz_mm = map(self.tensor, patch)
        return _Observation(self, Surface(depth_mm[None], intrinsics, centre_xyz_mm[None]))

    @torch.inference_mode()
    @full_precision
    def own_joints(self, patch: Patch, side: Side) -> Points | None:
        """Its crop is as in its training: upright, at the detector's centre."""
        if self._own is None:
            return None
        crop, window = self._crops(self._own, patch, patch.centre_xyz_mm[None], np.array([side == "left"]), None)
        return _array(window.xyz_to_sensor(self._own.locate(crop, window))[0])

    def _crops(
        self, network: DepthNetwork, patch: Patch, centres: Points, is_left: np.ndarray, rolls: Points | None
    ) -> tuple[Tensor, CropWindow]:
        window = CropWindow.around(
            self.tensor(centres),
            self.tensor([network.cube_mm] * len(centres)),
            network.aimed,
            None if rolls is None else self.tensor(rolls),
            self.tensor(is_left).bool() if is_left.any() else None,
        )
        frames = self.tensor(patch.depth_mm).expand(len(centres), -1, -1)
        return window.cut(frames, self.tensor(patch.intrinsics), network.crop_size), window


class _Observation:
    def __init__(self, backend: TorchDepthBackend, surface: Surface) -> None:
        self._tensor, self._solver, self._surface = backend.tensor, backend.solver, surface

    @torch.inference_mode()
    def fit(self, vertices_xyz_mm: Points) -> Fit:
        fit = self._surface.fit(self._tensor(vertices_xyz_mm), self._solver.hand.faces)
        return Fit(*map(_array, (*fit, fit.misfit_mm)))

    @torch.inference_mode()
    @full_precision
    def refine(self, hypothesis: Hypotheses, joints_xyz_mm: Points, is_hidden: np.ndarray) -> Hypotheses:
        """In the crop's frame, where the hand is a right hand."""
        *_, wrist, orientation, pose, shape, scale, (turn,), _ = map(self._tensor, hypothesis)
        solver, points = self._solver, self._surface.points[self._surface.is_surface]
        state = HandState(wrist @ turn.T, scale, turn @ orientation, solver.angles(roma.rotvec_to_rotmat(pose)), shape)
        state = DepthFitting()(
            solver, state, self._tensor(joints_xyz_mm) @ turn.T, points @ turn.T, self._tensor(is_hidden).bool()
        )
        mesh = solver.mesh(state)
        return hypothesis._replace(
            joints=_array(mesh.joints @ turn),
            vertices=_array(mesh.vertices @ turn),
            wrist=_array(state.translation_mm @ turn),
            orientation=_array(turn.T @ state.wrist),
            pose=_array(solver.fingers(state)),
            shape=_array(state.shape),
            scale=_array(state.scale),
        )


class TorchPhotoBackend:
    """A `PhotoBackend`."""

    def __init__(self, network: ColourNetwork, device: str) -> None:
        sizes, network = network.architecture, network.to(usable_device(device)).eval()
        self._network, self._device = fuse_for_inference(network) if can_be_fused(sizes.backbone) else network, device
        self.crop_size, self.padding = sizes.crop_size, sizes.padding
        self.faintest, self.box_over_joints, self.has_depth = (
            network.faintest,
            network.box_over_joints,
            network.has_depth,
        )

    @torch.inference_mode()
    def predict(self, crops: np.ndarray) -> tuple[Points, Points, Points | None]:
        joints, confidence = self._network.locate(torch.from_numpy(crops).to(self._device))
        return _array(joints[..., :2]), _array(confidence), _array(about_the_pelvis(joints)) if self.has_depth else None


def _array(values: Tensor) -> Points:
    return values.cpu().numpy().copy()
