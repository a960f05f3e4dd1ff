"""Pose banks: finger poses fitted to recorded joints, for rendering hands in them."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from handlab.errors import InputError, require_format
from handlab.hand.model.mano import read_mano, read_mano_poses
from handlab.hand.model.skinning import HandModel
from handlab.tensor_files import read_tensors, write_tensors

FORMAT = 1
PROCEDURAL = "procedural prior"
MANO_SUFFIXES = (".pkl", ".npz")
_DESCRIPTION_KEY = "handlab_poses"


class PoseBank(NamedTuple):
    """Poses of one hand model.

    Attributes:
        fingers: (N, 15, 3) axis-angles, relative to the flat hand.
        wrists: (N, 3) axis-angles from the resting hand to the camera that saw it, where known.
        source: Where they came from, for the protocol.
    """

    fingers: Tensor
    wrists: Tensor | None = None
    source: str = PROCEDURAL


def write_bank(path: Path, bank: PoseBank, hand: HandModel) -> None:
    description = {"format": FORMAT, "source": bank.source, "hand": _identity(hand)}
    tensors = {name: value for name, value in bank._asdict().items() if isinstance(value, Tensor)}
    write_tensors(path, _DESCRIPTION_KEY, description, tensors)


def read_bank(path: Path, hand: HandModel) -> PoseBank:
    """A bank, or the poses in a MANO file, on the hand's device. The same angles bend another hand differently."""
    if path.suffix.lower() in MANO_SUFFIXES:
        bank = PoseBank(torch.from_numpy(read_mano_poses(path)).float(), source="MANO's own poses")
        made_for, advice = _identity(HandModel(read_mano(path))), "Give the same file as the hand model (--mano)"
    else:
        bank, made_for = _read_fitted(path)
        advice = "Use the same --mano, or none, for `handlab data fit-poses` and here"
    if made_for != _identity(hand):
        raise InputError(f"The poses in {path} are those of another hand model. {advice}.")
    device = hand.template.device
    return PoseBank(bank.fingers.to(device), None if bank.wrists is None else bank.wrists.to(device), bank.source)


def _read_fitted(path: Path) -> tuple[PoseBank, str]:
    try:
        description, tensors = read_tensors(path, _DESCRIPTION_KEY)
    except Exception as error:  # safetensors has its own exceptions for a damaged or foreign file
        raise InputError(f"{path} is not a whole pose bank. Make one with `handlab data fit-poses`.") from error
    require_format(path, description["format"], FORMAT)
    return PoseBank(**tensors, source=description["source"]), description["hand"]


def _identity(hand: HandModel) -> str:
    """Of the resting fingertips, which capping the wrist or adding shape directions leaves alone."""
    return hashlib.sha256(hand.template[hand.tips].cpu().numpy().tobytes()).hexdigest()[:16]
