"""Divides the work when several processes run one command."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from handlab.outputs.ownership import OutputFolder, Recogniser, claimed

# Set by torchrun, by Lightning's own launcher and by SLURM, before any process group exists.
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


def is_first_rank() -> bool:
    return all(os.environ.get(name, "0") == "0" for name in _RANK_VARIABLES)


def is_launched_as_many() -> bool:
    return any(os.environ.get(name, "1") != "1" for name in ("WORLD_SIZE", "SLURM_NTASKS"))


def claimed_by_first_rank(path: Path, owner: str, unlisted: Recogniser) -> AbstractContextManager[OutputFolder | None]:
    """The other ranks get None, and write only into their stages' folders."""
    return claimed(path, owner, unlisted) if is_first_rank() else nullcontext()
