"""A stage is one fit, test or regeneration, in a folder named after all that determines its result."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from natsort import natsorted

from datamodules.catalogue import fingerprint
from handlab.errors import InputError
from handlab.files import visible_files
from handlab.methods.packaged import PACKAGED, PACKAGED_FILE
from handlab.runs.configs import Settings, as_arguments
from handlab.runs.recipes import Verb
from handlab.runs.records import read_record

RECORD_NAME = "stage.json"
_INPUT_FILES = (
    "model.weights",
    "model.mano",
    "model.beside",
    "model.synthesis.bank",
    "model.task",
    "model.translator",
    "data.labels",
)
# These change where a stage runs or what it shows, and not what it learns.
_INCIDENTAL = (
    "checkpoint_seconds",
    "data.root",
    "data.workers",
    "trainer.default_root_dir",
    "trainer.enable_model_summary",
    "trainer.enable_progress_bar",
    "trainer.logger",
    "wandb",
)


@dataclass(frozen=True)
class Stage:
    """Two stages with the same `folder` are the same stage.

    Attributes:
        name: Starts the folder's name.
        home: The folder that holds every stage's folder.
        parent: The stage whose weights this one starts from.
        data_stamp: Changes when the files of its dataset do.
        helpers: Other stages whose output it needs, such as a frozen translator, by the setting that takes each.
    """

    name: str
    verb: Verb
    settings: Settings
    home: Path
    parent: "Stage | None" = None
    data_stamp: str = ""
    helpers: Mapping[str, "Stage"] = field(default_factory=dict)

    @cached_property
    def folder(self) -> Path:
        # Input files count by their own stamps, not by where they are.
        essential = {k: v for k, v in self.settings.items() if not (is_incidental(k) or k in _INPUT_FILES)}
        inputs = [self.parent and self.parent.folder.name, self.data_stamp, *map(_stamp, self.input_files)]
        inputs += [f"{setting}={stage.folder.name}" for setting, stage in sorted(self.helpers.items())]
        digest = hashlib.sha256(json.dumps([self.verb, essential, inputs], sort_keys=True, default=str).encode())
        return self.home / f"{self.name}-seed{self.settings.get('seed_everything', 0)}-{digest.hexdigest()[:10]}"

    @property
    def input_files(self) -> list[Path]:
        """Weights, hand models and pose banks that come from outside the run."""
        names = [name for name in _INPUT_FILES if name not in self._sources]
        given = [self.settings[name] for name in names if self.settings.get(name) not in (None, "null")]
        return [PACKAGED_FILE if source == PACKAGED else Path(source) for source in given]

    @property
    def _sources(self) -> dict[str, "Stage"]:
        return {**self.helpers, **({"model.weights": self.parent} if self.parent else {})}

    @property
    def is_finished(self) -> bool:
        return (self.folder / RECORD_NAME).is_file()

    @property
    def last_checkpoint(self) -> Path | None:
        return next(reversed(natsorted(self.folder.glob("version_*/checkpoints/last.ckpt"))), None)

    @property
    def status(self) -> str:
        return "finished" if self.is_finished else "to resume" if self.last_checkpoint else "to run"

    @property
    def lineage(self) -> list["Stage"]:
        """The stages that lead to this one, then itself."""
        earlier = {stage.folder: stage for source in self._sources.values() for stage in source.lineage}
        return [*earlier.values(), self]

    @property
    def is_simulated(self) -> bool:
        """Whether a finished stage's scores owe anything to simulated data, other than pre-training on renders."""
        sources = [stage.record()["data"] for stage in self.lineage]
        return sources[-1] == "rendered" or "simulated" in sources

    def record(self) -> dict[str, Any]:
        return read_record(self.folder / RECORD_NAME)

    def score(self, name: str) -> float:
        """Its own, or else that of the last stage before it that has one of this name."""
        scores = {key: value for stage in self.lineage for key, value in stage.record()["scores"].items()}
        if name not in scores:
            raise InputError(f"{name} was asked for, but {self.folder} logged only {', '.join(scores) or 'nothing'}.")
        return scores[name]

    @property
    def full_settings(self) -> Settings:
        places = {setting: str(stage.folder) for setting, stage in self._sources.items()}
        return self.settings | places | {"trainer.default_root_dir": str(self.folder)}

    def arguments(self, **changes: Any) -> list[str]:
        return [self.verb, *as_arguments(self.full_settings | changes)]


def is_incidental(setting: str) -> bool:
    return setting.startswith(_INCIDENTAL)


def folder_stamp(root: Path) -> str:
    """Changes with any file below `root`, hidden ones aside."""
    return fingerprint(sorted(filter(Path.is_file, visible_files(root))))


def _stamp(path: Path) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist, and a stage needs it as its weights, hand model or pose bank.")
    return folder_stamp(path) if path.is_dir() else fingerprint([path])
