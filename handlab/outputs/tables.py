"""The CSV files of joints, frames and gestures."""

import csv
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

JOINTS_NAME, FRAMES_NAME, GESTURES_NAME = "joints.csv", "frames.csv", "gestures.csv"
FORMAT_1_HEADINGS = {
    JOINTS_NAME: "frame,joint,u,v,x_mm,y_mm,z_mm,confidence",
    FRAMES_NAME: "frame,status,hand,fit_mm,overlap",
}
JOINTS_HEADING = f"{FORMAT_1_HEADINGS[JOINTS_NAME]},track,time_s"
FRAMES_HEADING = f"{FORMAT_1_HEADINGS[FRAMES_NAME]},confidence,track,time_s"
GESTURES_HEADING = "sequence,gesture,confidence"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def joints_table(path: Path) -> AbstractContextManager[Any]:
    return _table(path, JOINTS_HEADING)


def frames_table(path: Path) -> AbstractContextManager[Any]:
    return _table(path, FRAMES_HEADING)


def gestures_table(path: Path) -> AbstractContextManager[Any]:
    return _table(path, GESTURES_HEADING)


def has_heading(path: Path, heading: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(heading) + 1) == f"{heading}\n".encode()


def joint_rows(
    frame: str,
    names: Sequence[str],
    joints_uv: NDArray[np.float32],
    joints_xyz_mm: NDArray[np.float32] | None,
    confidence: NDArray[np.float32] | None,
    track: int = 0,
    time_s: float | None = None,
) -> Iterator[list[str]]:
    """A column that is None is left empty."""
    empty = np.full((len(names), 3), np.nan)
    parts = (empty if joints_xyz_mm is None else joints_xyz_mm, empty[:, 0] if confidence is None else confidence)
    for name, row in zip(names, np.column_stack([joints_uv, *parts]).tolist(), strict=True):
        yield [
            as_text(frame),
            name,
            *("" if math.isnan(value) else f"{value:.2f}" for value in row),
            str(track),
            _seconds(time_s),
        ]


def frame_row(
    frame: str,
    status: str,
    time_s: float | None,
    track: int | None = None,
    hand: tuple[str, float, float, float] | None = None,
) -> list[str]:
    """`hand` is its side, fit, overlap and presence."""
    cells = [""] * 4 if hand is None else list(map(format, hand, ("", ".2f", ".3f", ".3f")))
    return [as_text(frame), status, *cells, "" if track is None else str(track), _seconds(time_s)]


def _seconds(time_s: float | None) -> str:
    return "" if time_s is None else f"{time_s:.6f}"


def gesture_row(sequence: str, gesture: str, confidence: float) -> list[str]:
    return [as_text(sequence), gesture, f"{confidence:.3f}"]


def as_text(name: str) -> str:
    """The same relative path, in a form that no spreadsheet takes for a formula."""
    return f"./{name}" if name.startswith(_FORMULA_STARTS) else name


@contextmanager
def _table(path: Path, header: str) -> Iterator[Any]:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(header.split(","))
        yield table
