"""Who does what when several processes run one command, or two commands meet in one folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from handlab.errors import InputError

# Set by torchrun, by Lightning's own launcher and by SLURM, before any process group exists.
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


def is_first_rank() -> bool:
    return all(os.environ.get(name, "0") == "0" for name in _RANK_VARIABLES)


@contextmanager
def sole_use_of(folder: Path) -> Iterator[None]:
    """The first rank holds the folder for its whole job. The system lets go of it if the job is killed."""
    if not is_first_rank():
        yield
        return
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another handlab command is using {folder}. Wait for it, or choose another --out.") from None
    with lock:
        yield
