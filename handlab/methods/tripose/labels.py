"""Pseudo-labels on disk."""

from pathlib import Path
from typing import Any, NamedTuple

from natsort import natsorted
from torch import Tensor

from handlab.errors import InputError, require_format
from handlab.methods.stored import DESCRIPTION_KEY, FORMAT
from handlab.tensor_files import read_tensors, write_tensors

LABELS_NAME = "pseudo_labels.safetensors"


class PseudoLabels(NamedTuple):
    """The joints of N moments, each seen by three cameras.

    Attributes:
        moments: (N,) the dataset's own number for each.
        joints_xyz_mm: (N, K, 3 views, 3) in each camera's frame.
        kept: (N, K) which joints can be trusted.
        confidence: (N, K, 3 views) of the 2D detections.
        transfer_px: (N, K) how far the three detections are from being images of one point.
        cameras: (R, 3 views, 3, 4) [R | t] of each rig.
    """

    moments: Tensor
    joints_xyz_mm: Tensor
    kept: Tensor
    confidence: Tensor
    transfer_px: Tensor
    cameras: Tensor

    def write(self, path: Path, **metadata: Any) -> None:
        write_tensors(path, DESCRIPTION_KEY, {"format": FORMAT, **metadata}, self._asdict())


def read_pseudo_labels(source: Path) -> PseudoLabels:
    """From their file, or the run folder that holds it."""
    found = [source] if source.is_file() else natsorted([*source.glob(LABELS_NAME), *source.glob(f"*/{LABELS_NAME}")])
    if not found:
        raise InputError(f"There is no {LABELS_NAME} at {source}. `handlab test` with tripose/label.yaml writes one.")
    try:
        description, tensors = read_tensors(found[-1], DESCRIPTION_KEY)
        version, labels = description["format"], PseudoLabels(*(tensors[name] for name in PseudoLabels._fields))
    except Exception as error:  # safetensors has its own exceptions for a damaged or foreign file
        raise InputError(f"{found[-1]} is not a whole file of pseudo-labels ({type(error).__name__}).") from error
    require_format(found[-1], version, FORMAT)
    return labels
