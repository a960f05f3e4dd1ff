import csv
import json
from pathlib import Path

import torch
from hypothesis import strategies
from lightning import Trainer

from handlab.methods.dsf.architecture import Architecture

REPOSITORY = Path(__file__).parents[1]
DATA = Path(__file__).parent / "data"
TINY = Architecture(crop_size=32, stem_width=8, widths=(8, 16), blocks=(1, 1), decoder_widths=(16,))
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
seeds = strategies.integers(0, 2**31)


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
