"""`handlab data generate`: labelled depth images of any poses, from a depth GAN's generator."""

from pathlib import Path

import torch
from torch import Tensor

from datamodules.formats.tables import as_joints, read_rows
from datamodules.simulate.output import simulated_folder, write_png
from handlab.errors import InputError
from handlab.geometry import CropWindow, project
from handlab.geometry.crops import foreground
from handlab.geometry.filters import farthest_around, nearest_around
from handlab.geometry.rng import Rng
from handlab.hand import HandModel
from handlab.hand.synthesis.banks import read_bank
from handlab.methods.depth_gan.network import DepthGAN, cleared
from handlab.outputs.tables import JOINTS_NAME, joint_rows, joints_table
from handlab.progress import with_progress
from handlab.sensing.calibration import write_calibration
from handlab.skeletons import Skeleton

_AT_ONCE = 64
_HAND_SPAN_MM = (40.0, 350.0)
_SLOPE_LIMIT = 0.8  # in crop units


@torch.no_grad()
def generate_images(poses: Path, weights: str, out: Path, seed: int) -> int:
    """Every hand is moved to where training saw hands, on the axis of one camera. Returns how many there are."""
    network = DepthGAN.load(weights).eval()
    if network.look == "untrained":
        raise InputError(f"The generator in {weights} has not been trained. Give the weights of a run with the GAN on.")
    joints_mm, size, placement = _read_poses(poses, network.skeleton), network.crop_size, network.generator.placement
    window = CropWindow.around(placement[None, 3:] * torch.tensor([0, 0, 1]), torch.tensor([network.cube_mm]))
    joints_xyz, intrinsics = (
        (joints_mm - joints_mm.mean(1, keepdim=True)) / window.unit_mm + placement[:3],
        window.intrinsics(size)[0],
    )

    with (
        simulated_folder(out, dataset="generated", frames=len(joints_xyz), look=network.look, seed=seed) as folder,
        joints_table(folder / JOINTS_NAME) as table,
    ):
        write_calibration(folder / "camera.json", intrinsics.tolist(), (size, size))
        for rows in with_progress(
            torch.arange(len(joints_xyz)).split(_AT_ONCE), f"Generating {len(joints_xyz)} images"
        ):
            crops = cleared(network.generator(joints_xyz[rows], Rng(seed, int(rows[0]))))
            depths_mm = (crops * window.unit_mm + placement[3]) * _is_surface(crops)
            for row, depth_mm, labels in zip(
                rows.tolist(), depths_mm, window.xyz_to_camera(joints_xyz[rows]), strict=True
            ):
                write_png(folder / (name := f"{row:07d}.png"), depth_mm.numpy())
                pixels = project(labels, intrinsics)[:, :2]
                table.writerows(joint_rows(name, network.skeleton.joints, pixels.numpy(), labels.numpy(), None))
    return len(joints_xyz)


def _is_surface(crops: Tensor) -> Tensor:
    """Not the background, nor the far half of the ramp that leads to it from the outline."""
    nearest, farthest = nearest_around(crops), farthest_around(crops)
    on_ramp = (farthest - nearest > _SLOPE_LIMIT) & (crops > (nearest + farthest) / 2)
    return foreground(crops) & ~on_ramp


def _read_poses(path: Path, skeleton: Skeleton) -> Tensor:
    """(N, K, 3) in millimetres."""
    if path.suffix.lower() == ".safetensors":
        bank = read_bank(path, hand := HandModel())
        assert bank.wrists is not None
        poses = torch.cat([bank.wrists, bank.fingers.flatten(1)], dim=1)
        return torch.from_numpy(skeleton.from_hand21()) @ hand.skeletal()(poses).joints
    joints = torch.from_numpy(as_joints(path, read_rows(path), len(skeleton.joints)))
    span_mm = float((joints.amax(1) - joints.amin(1)).norm(dim=1).median())
    if not _HAND_SPAN_MM[0] < span_mm < _HAND_SPAN_MM[1]:
        raise InputError(f"The hands in {path} are about {span_mm:.3g} across. Give x, y and z in millimetres.")
    return joints
