"""The JSON files that runs leave behind. Each carries a format version."""

import json
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

from handlab import __version__
from handlab.errors import InputError, require_format
from handlab.outputs.atomic import write_text

FORMAT = 1
EVALUATION_NAME = "evaluation.json"


def write_record(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=1) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        stored_format = record["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it, and the command that wrote it will write it again.") from error
    require_format(path, stored_format, FORMAT)
    return record


def provenance() -> dict[str, Any]:
    """The software that is running. The commit is None outside a checkout, and ends in -dirty after edits."""
    versions = {name: version(name) for name in ("lightning", "numba", "numpy", "timm", "torch", "torchmetrics")}
    checkout, commit = Path(__file__).parents[2], None
    if (checkout / ".git").exists():
        command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
        commit = subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    return {
        "versions": {"handlab": __version__, "python": platform.python_version(), **versions},
        "commit": commit,
    }
