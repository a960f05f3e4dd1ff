"""Where a simulated dataset goes, and its pictures."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from datamodules.catalogue import SIMULATED_MARK
from handlab import __version__
from handlab.files import require_empty
from handlab.sensing.frames import Depth


@contextmanager
def simulated_folder(root: Path, **settings: Any) -> Iterator[Path]:
    """Yield a scratch folder that becomes `root`, marked as simulated, once it is complete."""
    require_empty(root)
    root = root.resolve()
    # A folder that is there already stays, since it may be a mount point or the working directory.
    scratch = (root if root.exists() else root.parent) / f".{root.name}.partial"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        yield scratch
        (scratch / SIMULATED_MARK).write_text(json.dumps({"handlab": __version__, **settings}) + "\n")
        if scratch.parent != root:
            scratch.replace(root)
        else:  # the mark goes first, so that no part can pass for real data
            for path in sorted(scratch.iterdir(), key=lambda path: path.name != SIMULATED_MARK):
                path.replace(root / path.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_png(path: Path, depth_mm: Depth) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(depth_mm.round().astype(np.uint16)).save(path, compress_level=1)
