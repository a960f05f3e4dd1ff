"""MATLAB and C3D files. One wrong byte can crash or hang their compiled readers, so those run in another process."""

import json
import os
import pickle
import subprocess
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from handlab.errors import InputError

MAX_FILE_BYTES, MAX_MEMORY_BYTES = 1 << 30, 4 << 30
_SECONDS, _SECONDS_A_MEGABYTE = 30, 20
_REMEMBERED_BYTES = 8 << 20
_READER = Path(__file__).with_name("binary_reader.py")


def read_binary(path: Path, **options: Any) -> dict[str, Any]:
    """What `scipy.io.loadmat` gives with these options, or a .c3d's `labels` and (4, N, T) `points`."""
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
    read = _remembered if size < _REMEMBERED_BYTES else _read_apart
    return pickle.loads(read(path.absolute(), json.dumps(options), size, path.stat().st_ctime_ns))


def _read_apart(path: Path, options: str, size: int, changed_ns: int) -> bytes:
    command = [sys.executable, "-P", str(_READER), str(path), options, str(MAX_MEMORY_BYTES)]
    seconds = _SECONDS + _SECONDS_A_MEGABYTE * size / 1e6
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread's buffers would count as memory
    try:
        return subprocess.run(command, capture_output=True, check=True, timeout=seconds, env=environment).stdout
    except subprocess.TimeoutExpired:
        cause = f"it was not read in {seconds:.0f} seconds"
    except subprocess.CalledProcessError as error:
        last_words = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = last_words.split(": ", 1)[-1].rstrip(".") if error.returncode == 1 else "it crashed its reader"
    raise InputError(f"it cannot be read ({cause}). Download it again.")


_remembered = lru_cache(maxsize=32)(_read_apart)
