"""Writes a gesture dataset's skeletons anew from its depth frames, as a dataset of the same format."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch.utilities import move_data_to_device
from safetensors.torch import save

from datamodules.catalogue import SIMULATED_MARK, fingerprint, is_simulated
from datamodules.depth.base import DepthSample, collate
from datamodules.gestures import files
from datamodules.gestures.depth import MIRROR, GestureDepthDataModule, read_mirrored
from datamodules.gestures.files import REGENERATED_MARK, Joints, Trial
from handlab.errors import InputError
from handlab.inference.networks import load_depth_network
from handlab.methods.augmentation import plain_crops
from handlab.methods.depth_network import DepthNetwork
from handlab.outputs.ownership import require_empty
from handlab.outputs.records import read_record, write_record
from handlab.progress import with_progress
from handlab.sensing.patches import cut_patch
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
    for trial in with_progress(pending, f"Regenerating {len(pending)} sequences"):
        joints = to_shrec @ _estimate(network, *data.frames_of(trial), data.cube_mm) * MIRROR
        files.write_skeletons(layout, out / trial.folder, files.from_depth_camera(joints))
    if is_simulated(data.root):
        shutil.copy(data.root / SIMULATED_MARK, out / SIMULATED_MARK)
    files.write_trials(layout, out, [trial._replace(rows=range(len(trial.rows))) for trial in trials])
    splits = {split: data.splits.trials(split) for split in ("train", "val", "test")}
    return {f"{split}/tracker_distance_mm": _distance_mm(data, out, some) for split, some in splits.items() if some}


def _claim(out: Path, data: GestureDepthDataModule, network: DepthNetwork) -> None:
    """`out` must be new, or be this same job's."""
    stored, layout, trials = network.stored(), data.splits.layout, data.splits.all_trials
    digest = hashlib.sha256(save({name: tensor.cpu().contiguous() for name, tensor in stored.tensors.items()}))
    job = {"method": stored.method, "weights": digest.hexdigest()[:16], "cube_mm": data.cube_mm}
    job["source"] = data.stamp()
    job["skeletons"] = fingerprint(files.world_path(layout, data.root, trial) for trial in trials)
    if out.resolve().is_relative_to(data.root):
        raise InputError(f"{out} lies inside the dataset. Give a folder elsewhere as --out.")
    if not (mark := out / REGENERATED_MARK).is_file():
        require_empty(out)
        write_record(mark, job)
    elif any(job.get(name, value) != value for name, value in read_record(mark).items()):
        raise InputError(f"{out} was begun with other weights or data. Give a new folder as --out.")


@torch.inference_mode()
def _estimate(network: DepthNetwork, paths: list[Path], tracker_xyz_mm: Joints, cube_mm: float) -> Joints:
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
        ours = files.read_world(out / trial.folder / layout.world_name)
        offsets = files.to_depth_camera(ours - files.read_trial(layout, data.root, trial))
        distances.append(np.linalg.norm(offsets, axis=-1))
    return float(np.vstack(distances).mean())
