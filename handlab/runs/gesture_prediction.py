"""`handlab predict` with a gesture network's weights."""

import logging
from pathlib import Path

import torch

from datamodules.gesture_files import Joints, read_world, unsheared
from datamodules.tables import count_columns
from handlab.errors import InputError
from handlab.files import files_below
from handlab.inference.gestures import recognise, write_gestures
from handlab.inference.outputs import require_room
from handlab.inference.tables import GESTURES_HEADING, GESTURES_NAME, has_heading
from handlab.methods.gesture.network import GestureNetwork
from handlab.ownership import claimed
from handlab.progress import tracked
from handlab.skeletons import SHREC22

_SUFFIXES = (".txt", ".csv", ".tsv")
_AT_ONCE = 64
_log = logging.getLogger(__name__)


def predict_gestures(network: GestureNetwork, source: Path, out: Path, overwrite: bool) -> tuple[int, int]:
    """Write gestures.csv. Returns how many files were named, and how many could not be read."""
    files = list(_skeleton_files(source).items())
    with claimed(out, "predict, for gestures", _unlisted_results) as folder:
        require_room(folder, [GESTURES_NAME], overwrite)
        named, probabilities = _recognised(network, files)
        if not named:
            raise InputError(f"None of the skeleton files in {source} can be used.")
        with folder.writing() as scratch:
            write_gestures(scratch, named, torch.cat(probabilities))
    return len(named), len(files) - len(named)


def _unlisted_results(out: Path) -> list[str]:
    return [GESTURES_NAME] if has_heading(out / GESTURES_NAME, GESTURES_HEADING) else []


def _recognised(network: GestureNetwork, files: list[tuple[str, Path]]) -> tuple[list[str], list[torch.Tensor]]:
    """The names of the files that could be read, and their probabilities, batch by batch."""
    probabilities = []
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
    return named, probabilities


def _read(path: Path, is_sheared: bool) -> Joints:
    return read_world(path) if is_sheared else unsheared(read_world(path))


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
