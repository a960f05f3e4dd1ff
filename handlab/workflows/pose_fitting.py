"""`handlab data fit-poses`: a pose bank from a dataset's training labels."""

from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import torch

from datamodules.catalogue import is_simulated
from datamodules.depth.labelled import LabelledDataModule
from handlab.errors import InputError
from handlab.geometry.rng import Rng
from handlab.hand import HandModel, read_mano
from handlab.hand.fitting.joints import JointFit, fit_joints
from handlab.hand.synthesis.banks import PoseBank, write_bank
from handlab.progress import with_progress

WORST_KEPT_MM = 15.0


class BankSummary(NamedTuple):
    fitted: int
    kept: int
    error_mm: float
    poses_a_second: float


def build_bank(data: LabelledDataModule, out: Path, mano: Path | None, most: int) -> BankSummary:
    """Fit up to `most` of the poses, drawn at random, and keep those that the model can follow."""
    device, at_once = ("cuda", 16384) if torch.cuda.is_available() else ("cpu", 512)
    hand, joints = HandModel(read_mano(mano) if mano else None).to(device), torch.from_numpy(data.training_joints())
    joints = joints[Rng(0).uniform(0, 1, len(joints)).argsort()[:most].sort().values]
    start = perf_counter()
    batches = with_progress(joints.split(at_once), f"Fitting {len(joints)} poses")
    fits = [fit_joints(hand, batch.to(device), (data.labelled or data.skeleton)) for batch in batches]
    fit = JointFit(*(torch.cat(values).cpu() for values in zip(*fits, strict=True)))
    seconds, kept = perf_counter() - start, fit.error_mm <= WORST_KEPT_MM
    if not kept.any():
        raise InputError(f"The hand model fits none of the labels in {data.root}. Are they a hand's, in millimetres?")
    source = (
        f"{int(kept.sum())} fitted to {'simulated ' * is_simulated(data.root)}{data.dataset.name}'s training labels"
    )
    write_bank(out, PoseBank(fit.fingers[kept], fit.wrists[kept], source), hand)
    return BankSummary(len(joints), int(kept.sum()), float(fit.error_mm.nanmean()), len(joints) / seconds)
