"""Weights & Biases, imported only when it is asked for."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from handlab.errors import InputError


def import_wandb() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        return import_module("wandb")
    except ImportError:
        raise InputError("Weights & Biases is not installed. Run: pip install wandb") from None


def log_grids(project: str, folder: Path, grids: Sequence[Any]) -> None:
    """A recipe's tables, with their notes, as one run."""
    wandb = import_wandb()
    with wandb.init(project=project, dir=folder, job_type="report", name=folder.name) as run:
        for grid in grids:
            lines = [[*line, " ".join(grid.notes)] for line in grid.lines]
            run.log({grid.title.partition(".")[0]: wandb.Table(columns=[*grid.header, "Notes"], data=lines)})
