"""Opens the stages of format 1, which have no origin.json and are known by their folders' names alone."""

import hashlib
import json
from functools import cache
from pathlib import Path

from datamodules.catalogue import fingerprint
from handlab.methods.weight_files import PACKAGED, PACKAGED_FILE
from handlab.recipes.inputs import data_root, dataset_files
from handlab.recipes.stages import Stage

_FILES = (
    "model.weights",
    "model.mano",
    "model.beside",
    "model.synthesis.bank",
    "model.task",
    "model.translator",
    "data.labels",
)
_UNNAMED = (
    "checkpoint_seconds",
    "data.root",
    "data.workers",
    "trainer.default_root_dir",
    "trainer.enable_model_summary",
    "trainer.enable_progress_bar",
    "trainer.logger",
    "wandb",
)


class UnkeyedStages:
    def __init__(self, home: Path) -> None:
        self._home = home
        self._names = {folder.name for folder in home.glob("*") if not (folder / "origin.json").exists()}
        self._stamp = cache(lambda path: fingerprint(dataset_files(path)))

    def folder_of(self, stage: Stage) -> Path | None:
        if not self._names:
            return None
        # A dataset counted only where a recipe named it, and not where a config gave its root.
        stamps = [self._stamp(root), ""] if (root := data_root(stage.settings)) else [""]
        names = (self._name(stage, stamp) for stamp in stamps)
        return next((self._home / name for name in names if name in self._names), None)

    def _name(self, stage: Stage, data_stamp: str) -> str:
        settings = {k: v for k, v in stage.settings.items() if not (k.startswith(_UNNAMED) or k in _FILES)}
        given = [stage.settings.get(name) for name in _FILES if name not in stage.sources]
        files = [PACKAGED_FILE if file == PACKAGED else Path(file) for file in given if file and file != "null"]
        inputs = [stage.parent and stage.parent.folder.name, data_stamp, *map(self._stamp, files)]
        inputs += [f"{setting}={helper.folder.name}" for setting, helper in sorted(stage.helpers.items())]
        digest = hashlib.sha256(json.dumps([stage.verb, settings, inputs], sort_keys=True, default=str).encode())
        return f"{stage.name}-seed{stage.settings.get('seed_everything', 0)}-{digest.hexdigest()[:10]}"
