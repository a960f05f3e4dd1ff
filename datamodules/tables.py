"""Text files with one row of numbers per frame: centres, truths and predictions."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handlab.errors import InputError

_INVALID = "invalid"
_NUMBER = re.compile(r"[-+.\d]+([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"\d,\d[^;\s]*[;\s]+[-+]?\d+,\d")


def read_rows(path: Path, allow_invalid: bool = False) -> NDArray[np.float64]:
    """(N, C) numbers split by spaces, tabs, commas or semicolons.

    Blank rows, headings and rows that start with `# ` are passed over. With `allow_invalid`, a row that starts with
    `invalid` keeps its place and is NaN.
    """
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as plain UTF-8.") from None
    rows: list[list[float]] = []
    width = 0
    for number, line in enumerate(lines, start=1):
        cells = line.replace(",", " ").replace(";", " ").replace('"', " ").split()
        if not cells or cells[0] == "#":
            continue
        if cells[0].lower() == _INVALID and allow_invalid:
            rows.append([])
            continue
        try:
            row = list(map(float, cells))
        except ValueError as error:
            if not rows and _is_heading(cells):
                continue
            raise InputError(f"{path}, line {number}: {error}. Every cell must be a number.") from None
        if "." not in line and _DECIMAL_COMMA.search(line) and ", " not in line:
            raise InputError(f"{path}, line {number} seems to have decimal commas. Write 1.5, not 1,5.")
        if width and len(row) != width:
            raise InputError(f"{path}, line {number} has {len(row)} numbers, but the rows before it have {width}.")
        if not np.isfinite(row).all():
            raise InputError(f"{path}, line {number} has a value that is not finite.")
        width = len(row)
        rows.append(row)
    if not width:
        raise InputError(f"{path} holds no rows of numbers.")
    return np.array([row or [np.nan] * width for row in rows])


def _is_heading(cells: list[str]) -> bool:
    """Mostly words. A row of numbers with one bad cell must be an error, not a frame that goes missing."""
    words = sum(not _NUMBER.fullmatch(cell) for cell in cells)
    return 2 * words >= len(cells) and cells[0].lower() != _INVALID
