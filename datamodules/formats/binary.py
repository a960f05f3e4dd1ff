"""MATLAB and C3D files."""

from pathlib import Path
from typing import Any

import ezc3d
from scipy.io import loadmat

from handlab.errors import InputError

MAX_FILE_BYTES = 1 << 30
_C3D_BLOCK_BYTES = 512


def read_binary(path: Path, **options: Any) -> dict[str, Any]:
    """What `scipy.io.loadmat` gives with these options, or a .c3d's `labels` and (4, N, T) `points`."""
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
    try:
        return _read_c3d(path) if path.suffix.lower() == ".c3d" else loadmat(path, **options)
    except Exception as error:  # the readers name no kinds of error
        raise InputError(f"it cannot be read ({str(error).rstrip('.')}). Download it again.") from None


def _read_c3d(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        header = file.read(_C3D_BLOCK_BYTES)
    # ezc3d crashes on a file that ends before its points start. The header's ninth word is their first block.
    if path.stat().st_size < max(int.from_bytes(header[16:18], "little") - 1, 1) * _C3D_BLOCK_BYTES:
        raise EOFError("it ends early")
    capture = ezc3d.c3d(str(path))
    return {"labels": capture["parameters"]["POINT"]["LABELS"]["value"], "points": capture["data"]["points"]}
