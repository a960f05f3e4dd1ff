import csv
import json
import os
from pathlib import Path

import numpy as np
import torch
from hypothesis import HealthCheck, settings, strategies
from lightning import Trainer

from handlab.geometry import project
from handlab.methods.dsf.network import Architecture

REPOSITORY = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"
TINY = Architecture(crop_size=32, stem_width=8, widths=(8, 16), blocks=(1, 1), decoder_widths=(16,))
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
# Between them, these rows of each recipe train every phase.
ENOUGH_ROWS = {
    "dsf": ["--rows", "III/Refinement", "CyCADA", "CCSSL", "AWR (ResNet-18)"],
    "depth-gan": ["--rows", "1", "NYU ResNet-Hand"],
    "gesture": ["--rows", "SHREC-14 DG-STA", "SHREC Streams", "Packaged"],
    "dpn": ["--rows", "Tuned"],
    "nsrm": ["--rows", "CPM", "Improved"],
    "tripose": ["--rows", "Weakly supervised"],
}
seeds = strategies.integers(0, 2**31)
fuzzing = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("HANDLAB_FUZZ", 50)),
    suppress_health_check=list(HealthCheck),
)
_TOKENS = [*b"nan inf - 1e308 1e39 0 , [ null \xff \0 \xff\xff\xff\x7f".split(), b"9" * 30, b"\n", b"\r", b" "]
_inserted = strategies.sampled_from(_TOKENS) | strategies.binary(max_size=4)
edits = strategies.lists(
    strategies.tuples(strategies.floats(0, 1), strategies.integers(0, 8), _inserted), min_size=1, max_size=4
)


def edited(content, changes):
    """Each change is where it is, as a share of the length, how many bytes go, and what comes."""
    for place, removed, inserted in changes:
        start = int(place * len(content))
        content = content[:start] + inserted + content[start + removed :]
    return content


def quiet_trainer(**settings):
    defaults = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "num_sanity_val_steps": 0}
    return Trainer(
        **defaults | {"accelerator": "cpu", "enable_model_summary": False, "log_every_n_steps": 1} | settings
    )


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_json(path):
    return json.loads(Path(path).read_text())


def finished_stages(out):
    """When each finished stage was written, by its folder's name."""
    return {path.parent.name: path.stat().st_mtime_ns for path in Path(out).glob("stages/*/stage.json")}


def whole_split(data, split):
    data.batch_size = 1000
    return next(iter(data.in_order(split)))


def share_just_behind_the_surface(batch):
    u, v, z = project(batch.joints_xyz_mm, batch.intrinsics).unbind(-1)
    height, width = batch.depth_mm.shape[1:]
    rows, columns = v.round().long().clamp(0, height - 1), u.round().long().clamp(0, width - 1)
    behind = z - batch.depth_mm[torch.arange(len(z))[:, None], rows, columns]
    return ((behind > -5) & (behind < 80)).float().mean()


def apart_mm(first, second):
    """Mean distance between the joints of two lists of hands or arrays."""
    first, second = (np.stack([getattr(hand, "joints_xyz_mm", hand) for hand in hands]) for hands in (first, second))
    return np.linalg.norm(first - second, axis=-1).mean()
