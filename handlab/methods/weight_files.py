"""Finds weights: the packaged ones, and those of a run folder. This module imports nothing heavy."""

from pathlib import Path

from natsort import natsorted

from handlab.errors import InputError

PACKAGED = "packaged"
PACKAGED_FILE = Path(__file__).parent / "dsf" / "depth_hand.safetensors"
PACKAGED_DETECTOR = Path(__file__).parent / "detector" / "hand_detector.safetensors"
WEIGHTS_NAME = "weights.safetensors"


def find_weights(source: str | Path) -> Path:
    """The file that `source` stands for."""
    if (path := PACKAGED_FILE if source == PACKAGED else Path(source)).is_file():
        return path
    if not path.is_dir():
        raise InputError(f"There are no weights at {source}. Give a weights file, a checkpoint or a run folder.")
    if (found := weights_in(path)) is None:
        raise InputError(f"{source} holds neither {WEIGHTS_NAME} nor checkpoints/last.ckpt, so it is not a run folder.")
    return found


def weights_in(folder: Path) -> Path | None:
    """In a folder of several runs, those of the last one to finish."""
    for name in (WEIGHTS_NAME, "checkpoints/last.ckpt"):
        if found := natsorted(folder.glob(name)) or natsorted(folder.glob(f"version_*/{name}")):
            return found[-1]
    return None
