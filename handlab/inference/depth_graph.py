"""What a depth network's ONNX file computes."""

import torch
from torch import Tensor, nn

from handlab.geometry import CropWindow
from handlab.geometry.draws import Draws
from handlab.hand import HandModel
from handlab.hand.samples import HandSampler, Synthesis
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.pose_network import PoseNetwork


class FrameToJoints(nn.Module):
    inputs, unit = ("depth_mm", "intrinsics", "centre_xyz_mm", "is_left"), "mm"

    def __init__(self, network: PoseNetwork) -> None:
        super().__init__()
        self.network, self.outputs = network, ["joints_xyz_mm"]
        self.facts = {"joints": network.skeleton.joints, "cube_mm": network.cube_mm, "crop_size": network.crop_size}
        if isinstance(network, DSFNetwork):
            self.outputs.append("vertices_xyz_mm")
            self.facts["faces"] = network.hand.faces.tolist()

    def forward(self, depth_mm: Tensor, intrinsics: Tensor, centre_xyz_mm: Tensor, is_left: Tensor) -> list[Tensor]:
        network = self.network
        cube_mm = torch.full_like(centre_xyz_mm[:, 0], network.cube_mm)
        window = CropWindow.around(centre_xyz_mm, cube_mm, network.aimed, mirrored=is_left)
        crop = window.cut(depth_mm, intrinsics, network.crop_size)
        if not isinstance(network, DSFNetwork):
            return [window.xyz_to_sensor(network.locate(crop, window))]
        estimate = network(crop, window)[-1]
        return [window.xyz_to_sensor(p) for p in (network.better_joints(estimate, window), estimate.hand.mesh.vertices)]

    def sample_inputs(self, count: int, height: int, width: int) -> tuple[Tensor, ...]:
        """Rendered hands, every other one taken for a left hand."""
        crop, window, _ = HandSampler(HandModel(), Synthesis(poses=64, forearm=0.8, noise=True), width)(
            count, Draws(count)
        )
        depth_mm = (crop * window.unit_mm + window.centre_xyz_mm[:, None, 2:]) * (crop < 1)
        is_left = torch.arange(count) % 2 == 1
        return depth_mm[:, :height].contiguous(), window.intrinsics(width), window.centre_xyz_mm + 1.3, is_left
