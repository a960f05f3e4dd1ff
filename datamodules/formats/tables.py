"""Text files with one row of numbers per frame: labels, centres, truths and predictions."""

import re
from array import array
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handlab.errors import InputError

_LARGEST = 1e9  # no length or count comes near it, and sums of such values stay finite in float32
_INVALID = "invalid"
_MOST_UNNAMED = 8  # a longer row that counts from 0 is no row of values
_NUMBER = re.compile(r"[-+.\d]+([eE][-+]?\d+)?")
_NAMED = re.compile(r'\s*"?([^\s#"][^\t"]*?\.png)\b(.*)', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\d,\d[^;\s]*[;\s]+[-+]?\d+,\d")


class NoRowsError(InputError):
    """The file is empty, or has only a heading."""


def read_rows(path: Path, allow_invalid: bool = False) -> NDArray[np.float64]:
    """(N, C) numbers split by spaces, tabs, commas or semicolons.

    Blank rows, headings and rows that start with `# ` are passed over. With `allow_invalid`, a row that starts with
    `invalid` keeps its place and is NaN.
    """
    return _table(path, _rows(path, read_lines(path), allow_invalid))


def read_counted_rows(path: Path) -> NDArray[np.float64]:
    """The same, after a first row that says how many follow."""
    rows = _rows(path, read_lines(path))
    _, count = next(rows, (0, []))
    if len(count) != 1:
        raise InputError(f"{path} must start with a row that holds only the number of frames.")
    if len(table := _table(path, rows)) != count[0]:
        raise InputError(f"{path} says that it has {count[0]:g} frames, but it has {len(table)} rows.")
    return table


def read_named_rows(path: Path) -> tuple[list[str], NDArray[np.float64]]:
    """The same, where each row starts with the path of a PNG file. The paths may hold spaces and backslashes."""
    names: list[str] = []

    def unnamed_lines() -> Iterator[tuple[int, str]]:
        for number, line in read_lines(path):
            if match := _NAMED.match(line):
                names.append(match[1].replace("\\", "/").lstrip("/"))
                if not _cells(match[2]):
                    raise InputError(f"{path}, line {number} has no numbers after the image's name.")
                yield number, match[2]
            elif (cells := _cells(line)) and cells[0] != "#" and (names or not _is_heading(cells)):
                raise InputError(f"{path}, line {number} does not start with the name of a PNG file.")

    return names, _table(path, _rows(path, unnamed_lines(), allow_headings=False))


def read_heading(path: Path, columns: int) -> list[str]:
    """The last row above the numbers that has a cell for each column, or nothing."""
    heading: list[str] = []
    for _, line in read_lines(path):
        if (cells := _cells(line)) and cells[0] != "#" and not _is_heading(cells):
            break
        text = line.strip().removeprefix("#")
        spaced = [cell for cell in re.split(r"[,;\t]", text.replace('"', "")) if cell.strip()]
        heading = next((cells for cells in (spaced, _cells(text)) if len(cells) == columns), heading)
    return heading


def count_columns(path: Path) -> int:
    """Of the first row of numbers. 0 for a file that holds something else."""
    try:
        return next((len(row) for _, row in _rows(path, read_lines(path))), 0)
    except InputError:
        return 0


def as_joints(path: Path, rows: NDArray[np.float64], count: int) -> NDArray[np.float32]:
    """(N, count, 3) from the file's rows."""
    if rows.shape[1] != 3 * count:
        raise InputError(f"{path} has {rows.shape[1]} numbers a row, but {count} joints need {3 * count}.")
    return rows.reshape(-1, count, 3).astype(np.float32)


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each with its number."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from enumerate(file, start=1)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain UTF-8.") from None
    except FileNotFoundError:
        raise InputError(f"{path} is missing.") from None


def _cells(line: str) -> list[str]:
    return line.replace(",", " ").replace(";", " ").replace('"', " ").split()


def _rows(
    path: Path, lines: Iterable[tuple[int, str]], allow_invalid: bool = False, allow_headings: bool = True
) -> Iterator[tuple[int, list[float]]]:
    """Each row's line number and values, of which an invalid row has none."""
    for number, line in lines:
        if not (cells := _cells(line)) or cells[0] == "#":
            continue
        try:
            row = [] if allow_invalid and cells[0].lower() == _INVALID else list(map(float, cells))
        except ValueError as error:
            if allow_headings and _is_heading(cells):
                continue
            raise InputError(f"{path}, line {number}: {error}. Every cell must be a number.") from None
        if allow_headings and len(cells) > _MOST_UNNAMED and cells == list(map(str, range(len(cells)))):
            continue  # pandas numbers the columns that have no name
        if "." not in line and _DECIMAL_COMMA.search(line) and ", " not in line:
            raise InputError(f"{path}, line {number} seems to have decimal commas. Write 1.5, not 1,5.")
        if not all(abs(value) < _LARGEST for value in row):
            raise InputError(f"{path}, line {number} has a value that is not finite, or is beyond {_LARGEST:g}.")
        allow_headings = False
        yield number, row


def _table(path: Path, rows: Iterable[tuple[int, list[float]]]) -> NDArray[np.float64]:
    values, is_valid, width = array("d"), [], 0
    for number, row in rows:
        if width and row and len(row) != width:
            raise InputError(f"{path}, line {number} has {len(row)} numbers, but the rows before it have {width}.")
        width = width or len(row)
        values.extend(row)
        is_valid.append(bool(row))
    if not width:
        raise NoRowsError(f"{path} holds no rows of numbers.")
    table = np.full((len(is_valid), width), np.nan)
    table[is_valid] = np.frombuffer(values).reshape(-1, width)
    return table


def _is_heading(cells: list[str]) -> bool:
    """Mostly words. A row of numbers with one bad cell must be an error, not a frame that goes missing."""
    words = sum(not _NUMBER.fullmatch(cell) for cell in cells)
    return 2 * words >= len(cells) and cells[0].lower() != _INVALID
