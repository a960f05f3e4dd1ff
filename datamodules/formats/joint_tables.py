"""Reads joints.csv and frames.csv, as `handlab predict` writes them or as a spreadsheet saves them again."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from datamodules.formats.tables import read_lines
from handlab.errors import InputError, naming
from handlab.skeletons import HAND21, NYU36, SKELETONS, Skeleton

MAX_JOINTS = 100
_NEAREST_MM, _FARTHEST_MM = 20, 1e5
_GAPS = ("", "nan", "na", "n/a", "#n/a")


class JointTable(NamedTuple):
    """`joints_xyz_mm` is (frames, joints, 3), and NaN where the table has no position."""

    frames: list[str]
    skeleton: Skeleton
    joints_xyz_mm: NDArray[np.float32]


def read_joint_table(path: Path) -> JointTable:
    """The order of its rows and columns does not matter."""
    frames: dict[str, dict[str, list[float]]] = {}
    names: set[str] = set()
    for place, (frame, joint, *cells) in _rows(path, ("frame", "joint", "x_mm", "y_mm", "z_mm")):
        if all(cell.lower() in _GAPS for cell in cells):
            continue
        if not (frame and joint):
            raise InputError(f"{place} has a position, but no frame or no joint.")
        if (joint := normalize("NFKC", joint).lower()) in (joints := frames.setdefault(_frame_name(frame), {})):
            raise InputError(f"{place} gives {joint} of {frame} a second time. A table holds one hand for a frame.")
        joints[joint] = _position(place, cells)
        names.add(joint)
        if len(names) > MAX_JOINTS:
            raise InputError(f"{path} names over {MAX_JOINTS} joints, which is the limit.")
    if not frames:
        raise InputError(f"{path} has no row with x_mm, y_mm and z_mm.")
    with naming(path):
        skeleton, order = _skeleton_of(names), natsorted(frames)
    positions = [[frames[frame].get(joint, [np.nan] * 3) for joint in skeleton.joints] for frame in order]
    return JointTable(order, skeleton, np.array(positions, np.float32))


def read_sides(path: Path) -> dict[str, str]:
    """`left` or `right`, for the frames of a frames.csv that say."""
    sides: dict[str, str] = {}
    for place, (frame, side) in _rows(path, ("frame", "hand")):
        if side.lower() not in ("left", "right", ""):
            raise InputError(f"{place}: the hand is left or right, not {side}.")
        sides |= {_frame_name(frame): side.lower()} if side else {}
    return sides


def _rows(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """These cells of each row below the heading, with the row's place for messages."""
    lines = read_lines(path)
    headings = (
        (number, separator, [cell.strip(' #"\n').lower() for cell in line.split(separator)])
        for number, line in lines
        for separator in ",;\t"
    )
    if (found := next((heading for heading in headings if set(columns) <= set(heading[2])), None)) is None:
        raise InputError(f"{path} has no heading with the columns {', '.join(columns)}.")
    first, separator, heading = found
    if repeated := [column for column in columns if heading.count(column) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}.")
    indices, reader = (
        [heading.index(column) for column in columns],
        csv.reader((line for _, line in lines), delimiter=separator),
    )
    try:
        for row in reader:
            place, cells = f"{path}, line {first + reader.line_num}", [cell.strip() for cell in row]
            if any(cells[len(heading) :]):
                raise InputError(
                    f"{place} has more cells than the heading. If it has decimal commas, write 1.5, not 1,5."
                )
            if any(cells) and [cell.lower() for cell in cells] != heading:
                yield place, [cells[index] if index < len(cells) else "" for index in indices]
    except csv.Error as error:
        raise InputError(f"{path}, line {first + reader.line_num}: {error}.") from None


def _position(place: str, cells: list[str]) -> list[float]:
    try:
        position = [float(cell.replace(",", ".")) for cell in cells]
    except ValueError:
        raise InputError(f"{place}: x_mm, y_mm and z_mm must all be numbers, or all be empty.") from None
    if position[2] < _NEAREST_MM or not all(abs(value) < _FARTHEST_MM for value in position):
        raise InputError(
            f"{place} is no place in front of a camera. Give millimetres, and leave a joint with no label empty."
        )
    return position


def _frame_name(written: str) -> str:
    return written.replace("\\", "/").removeprefix("./")


def _skeleton_of(names: set[str]) -> Skeleton:
    """One of ours if it has just these joints. Otherwise the hand's own come first, with the bones between them."""
    if known := next((skeleton for skeleton in SKELETONS.values() if set(skeleton.joints) == names), None):
        return known
    joints = [*(joint for joint in HAND21.joints if joint in names), *natsorted(names - set(HAND21.joints))]
    bones = [bone for bone in HAND21.bones if set(bone) <= names]
    blends = {joint: blend for joint, blend in NYU36.blends.items() if joint in names}
    return Skeleton(f"labelled{len(joints)}", joints, bones, blends)
