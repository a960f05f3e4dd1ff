"""Writes a gesture dataset's skeletons anew from its depth frames, as a dataset of the same format."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from safetensors.torch import save

from datamodules import gesture_files
from datamodules.catalogue import SIMULATED_MARK, fingerprint, is_simulated
from datamodules.depth import DepthSample, collate
from datamodules.gesture_depth import MIRROR, GestureDepthDataModule, read_mirrored
from datamodules.gesture_files import REGENERATED_MARK, Joints, Trial
from datamodules.patch_cache import cut_patch
from handlab.errors import InputError
from handlab.files import on_disk
from handlab.inference.networks import load_depth_network
from handlab.methods.augmentation import plain_crops
from handlab.methods.pose_network import PoseNetwork
from handlab.ownership import require_empty
from handlab.progress import tracked
from handlab.runs.records import read_record, write_record
from handlab.skeletons import SHREC22

_FRAMES_AT_ONCE = 64


def regenerate(data: GestureDepthDataModule, weights: str | None, out: Path) -> dict[str, float]:
    """Sequences that `out` already has are kept, so repeating the call resumes it. The lists are written last.

    Returns the mean distance from the tracker's joints, by split.
    """
    layout, trials = data.splits.layout, data.splits.all_trials
    network = load_depth_network(weights).to("cuda" if torch.cuda.is_available() else "cpu")
    to_shrec = SHREC22.from_skeleton(network.skeleton)
    data.require_depth(trials)
    _claim(out, data, network)
    pending = [trial for trial in trials if not (out / trial.folder / layout.world_name).is_file()]
    for trial in tracked(pending, f"Regenerating {len(pending)} sequences"):
        joints = to_shrec @ _estimate(network, *data.frames_of(trial), data.cube_mm) * MIRROR
        gesture_files.write_skeletons(layout, out / trial.folder, gesture_files.from_depth_camera(joints))
    if is_simulated(data.root):
        shutil.copy(on_disk(data.root / SIMULATED_MARK), out / SIMULATED_MARK)
    gesture_files.write_trials(layout, out, [trial._replace(rows=range(len(trial.rows))) for trial in trials])
    splits = {split: data.splits.trials(split) for split in ("train", "val", "test")}
    return {f"{split}/tracker_distance_mm": _distance_mm(data, out, some) for split, some in splits.items() if some}


def _claim(out: Path, data: GestureDepthDataModule, network: PoseNetwork) -> None:
    """`out` must be new, or be this same job's."""
    stored, layout, trials = network.stored(), data.splits.layout, data.splits.all_trials
    digest = hashlib.sha256(save({name: tensor.cpu().contiguous() for name, tensor in stored.tensors.items()}))
    job = {"method": stored.method, "weights": digest.hexdigest()[:16], "cube_mm": data.cube_mm}
    job["source"] = data.stamp()
    job["skeletons"] = fingerprint(gesture_files.world_path(layout, data.root, trial) for trial in trials)
    if out.resolve().is_relative_to(data.root):
        raise InputError(f"{out} lies inside the dataset. Give a folder elsewhere as --out.")
    if not (mark := out / REGENERATED_MARK).is_file():
        require_empty(out)
        write_record(mark, job)
    elif any(job.get(name, value) != value for name, value in read_record(mark).items()):
        raise InputError(f"{out} was begun with other weights or data. Give a new folder as --out.")


@torch.inference_mode()
def _estimate(network: PoseNetwork, paths: list[Path], tracker_xyz_mm: Joints, cube_mm: float) -> Joints:
    device, found = next(network.parameters()).device, []
    for first in range(0, len(paths), _FRAMES_AT_ONCE):
        rows = range(first, min(first + _FRAMES_AT_ONCE, len(paths)))
        patches = (cut_patch(*read_mirrored(paths[row]), tracker_xyz_mm[row].mean(0), cube_mm) for row in rows)
        batch = collate([DepthSample(patch, cube_mm, 0, 0, None, None) for patch in patches])
        crop, window = plain_crops(move_data_to_device(batch, device), network.crop_size, network.aimed)
        found.append(window.xyz_to_sensor(network.locate(crop, window)).cpu())
    return torch.cat(found).numpy()


def _distance_mm(data: GestureDepthDataModule, out: Path, trials: list[Trial]) -> float:
    layout, distances = data.splits.layout, []
    for trial in trials:
        ours = gesture_files.read_world(out / trial.folder / layout.world_name)
        offsets = gesture_files.to_depth_camera(ours - gesture_files.read_trial(layout, data.root, trial))
        distances.append(np.linalg.norm(offsets, axis=-1))
    return float(np.vstack(distances).mean())
