"""The graphs that are exported, from a depth frame or a photo to joints."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from handlab.geometry import CropWindow
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.synthesis.sampler import HandSampler, Synthesis
from handlab.methods.depth_network import DepthNetwork
from handlab.methods.dsf.network import DSFNetwork
from handlab.methods.heatmaps.colour_network import ColourNetwork
from handlab.methods.tripose.scale import about_the_pelvis

_SAMPLES_A_PIXEL = 3  # along each side; one alone would alias in a large photo


class FrameToJoints(nn.Module):
    inputs, unit = ("depth_mm", "intrinsics", "centre_xyz_mm", "is_left"), "mm"

    def __init__(self, network: DepthNetwork) -> None:
        super().__init__()
        self.network, self.outputs = network, ["joints_xyz_mm"]
        self.metadata = {"joints": network.skeleton.joints, "cube_mm": network.cube_mm, "crop_size": network.crop_size}
        if isinstance(network, DSFNetwork):
            self.outputs.append("vertices_xyz_mm")
            self.metadata["faces"] = network.hand.faces.tolist()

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
            count, Rng(count)
        )
        depth_mm = (crop * window.unit_mm + window.centre_xyz_mm[:, None, 2:]) * (crop < 1)
        is_left = torch.arange(count) % 2 == 1
        return depth_mm[:, :height].contiguous(), window.intrinsics(width), window.centre_xyz_mm + 1.3, is_left


class PhotoToJoints(nn.Module):
    inputs = ("photo", "box")

    def __init__(self, network: ColourNetwork) -> None:
        super().__init__()
        self.unit = "px and mm" if network.has_depth else "px"
        self.network, self.sizes, self.outputs = network, network.architecture, ["joints_uv", "confidence"]
        self.outputs += ["joints_xyz_mm"] * network.has_depth
        self.metadata = {
            "joints": network.skeleton.joints,
            "padding": self.sizes.padding,
            "crop_size": self.sizes.crop_size,
        }

    def forward(self, photo: Tensor, box: Tensor) -> list[Tensor]:
        """From (B, H, W, 3) RGB bytes, and (B, 4) X, Y, width and height around the subject."""
        size, fine = self.sizes.crop_size, self.sizes.crop_size * _SAMPLES_A_PIXEL
        centre, side = box[:, None, :2] + box[:, None, 2:] / 2, box[:, None, 2:].amax(2, True) * self.sizes.padding
        places = centre + side * ((torch.arange(fine)[:, None] + 0.5) / fine - 0.5)
        across, down = ((2 * places[..., axis] + 1) / photo.shape[2 - axis] - 1 for axis in (0, 1))
        grid = torch.stack(torch.broadcast_tensors(across[:, None], down[:, :, None]), dim=-1)
        crop = F.grid_sample(photo.permute(0, 3, 1, 2).float(), grid, align_corners=False)
        joints, confidence = self.network.locate(F.avg_pool2d(crop, _SAMPLES_A_PIXEL).permute(0, 2, 3, 1))
        found = [centre + side * ((joints[..., :2] + 0.5) / size - 0.5), confidence]
        return [*found, about_the_pelvis(joints)] if self.network.has_depth else found

    def sample_inputs(self, count: int, height: int, width: int) -> tuple[Tensor, ...]:
        """Soft patches of colour."""
        rng = Rng(count)
        colours = (128 + 60 * rng.field(3 * count, (height, width), 12)).clamp(0, 255).byte()
        return colours.view(count, 3, height, width).permute(0, 2, 3, 1).contiguous(), rng.uniform(25, 45, count, 4)
