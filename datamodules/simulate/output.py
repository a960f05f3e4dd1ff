"""Writes a simulated dataset's folder and pictures."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from datamodules.catalogue import SIMULATED_MARK
from handlab import __version__
from handlab.outputs.ownership import new_folder
from handlab.sensing.depth import Depth


@contextmanager
def simulated_folder(root: Path, **settings: Any) -> Iterator[Path]:
    """Yield a scratch folder that becomes `root`, marked as simulated, once it is complete."""
    with new_folder(root, first=SIMULATED_MARK) as scratch:  # so that no part can pass for real data
        yield scratch
        (scratch / SIMULATED_MARK).write_text(json.dumps({"handlab": __version__, **settings}) + "\n")


def write_png(path: Path, depth_mm: Depth) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(depth_mm.round().astype(np.uint16)).save(path, compress_level=1)
