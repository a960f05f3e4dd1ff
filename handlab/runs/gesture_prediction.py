"""`handlab predict` with a gesture network's weights."""

import logging
from pathlib import Path

import numpy as np
import torch

from datamodules.gesture_files import TRACKER, Joints, read_world, unsheared
from datamodules.tables import count_columns
from handlab.errors import InputError
from handlab.files import files_below
from handlab.inference.gestures import recognise, write_gestures
from handlab.methods.gesture.network import GestureNetwork
from handlab.progress import tracked
from handlab.skeletons import SHREC22

_SUFFIXES = (".txt", ".csv", ".tsv")
_AT_ONCE = 64
_log = logging.getLogger(__name__)


def predict_gestures(network: GestureNetwork, source: Path, out: Path) -> tuple[int, int]:
    """Write gestures.csv. Returns how many files were named, and how many could not be read."""
    files, probabilities = list(_skeleton_files(source).items()), []
    named: list[str] = []
    for first in tracked(range(0, len(files), _AT_ONCE), f"Recognising {len(files)} sequences"):
        sequences: dict[str, Joints] = {}
        for name, path in files[first : first + _AT_ONCE]:
            try:
                sequences[name] = _read(path, network.is_sheared)
            except InputError as error:
                if len(files) == 1:
                    raise
                _log.warning("Left out: %s", error)
        named += sequences
        probabilities += [recognise(network, list(sequences.values()))] if sequences else []
    if not named:
        raise InputError(f"None of the skeleton files in {source} can be used.")
    write_gestures(out, named, torch.cat(probabilities))
    return len(named), len(files) - len(named)


def _read(path: Path, is_sheared: bool) -> Joints:
    joints = read_world(path)
    x, y, z = np.median(joints, axis=(0, 1))
    if min(x / z * TRACKER.fx, y / z * TRACKER.fy) < 0:
        raise InputError(
            f"The hand in {path} would lie outside the picture. "
            "Measure x and y from its top left corner, with y up, as SHREC does."
        )
    return joints if is_sheared else unsheared(joints)


def _skeleton_files(source: Path) -> dict[str, Path]:
    """In a folder, they are told from lists and 2D joints by their columns, or else by the datasets' name for them."""
    if source.is_file():
        return {source.name: source}
    if not source.is_dir():
        raise InputError(f"{source} does not exist. Give a skeleton file or a folder of them.")
    columns, files = 3 * len(SHREC22.joints), files_below(source, _SUFFIXES)
    files = {
        name: path for name, path in files.items() if "_world" in path.name.lower() or count_columns(path) == columns
    }
    if not files:
        raise InputError(f"{source} holds no skeleton file, which is text with {columns} numbers in each row.")
    return files
