"""DSF's fine-tuning on one recording, as `handlab adapt` and the demo run it."""

from pathlib import Path

from handlab.runs.configs import Settings, as_arguments
from handlab.runs.shipped import EXPERIMENTS
from handlab.runs.trainer import run_trainer


def finetune_on(recording: Path, camera: str, out: Path, changes: Settings) -> int:
    """On all its frames, with one device and no checkpoints. Returns how many steps were taken."""
    settings = {
        "data.root": str(recording),
        "data.camera": camera,
        "data.held_out": 0,
        "trainer.default_root_dir": str(out),
        "trainer.devices": 1,
        "trainer.enable_checkpointing": False,
    }
    config = f"--config={EXPERIMENTS / 'dsf' / 'own-frames.yaml'}"
    return run_trainer(["fit", config, *as_arguments(settings | changes)]).trainer.global_step
