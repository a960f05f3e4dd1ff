"""A stage is one fit, test or regeneration, in a folder of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from natsort import natsorted

from handlab.errors import InputError
from handlab.outputs.records import read_record
from handlab.recipes.schema import Verb
from handlab.training.configs import Settings, as_arguments

RECORD_NAME = "stage.json"
# These change where a stage runs or what it shows, and not what it learns.
_INCIDENTAL = (
    "checkpoint_seconds",
    "compile",
    "data.workers",
    "trainer.default_root_dir",
    "trainer.devices",
    "trainer.enable_model_summary",
    "trainer.enable_progress_bar",
    "trainer.logger",
    "trainer.num_nodes",
    "wandb",
)


@dataclass(frozen=True)
class Stage:
    """Two stages with the same `folder` are the same stage. A `StageStore` makes them.

    Attributes:
        name: Starts the folder's name.
        key: Changes with its settings, the files that they name, and the stages that it takes from.
        parent: The stage whose weights this one starts from.
        helpers: Other stages whose output it needs, such as a frozen translator, by the setting that takes each.
        changed_code: What has changed in the code behind it since it was begun.
        is_accepted: The user has chosen to keep it all the same.
    """

    name: str
    verb: Verb
    settings: Settings
    key: str
    folder: Path
    parent: "Stage | None" = None
    helpers: Mapping[str, "Stage"] = field(default_factory=dict)
    changed_code: tuple[str, ...] = ()
    is_accepted: bool = False

    @property
    def sources(self) -> dict[str, "Stage"]:
        """By the setting that takes each one's output."""
        return {**self.helpers, **({"model.weights": self.parent} if self.parent else {})}

    @property
    def is_finished(self) -> bool:
        return (self.folder / RECORD_NAME).is_file()

    @property
    def last_checkpoint(self) -> Path | None:
        return next(reversed(natsorted(self.folder.glob("version_*/checkpoints/last.ckpt"))), None)

    @property
    def needs_a_choice(self) -> bool:
        return bool(self.changed_code) and not self.is_accepted

    @property
    def status(self) -> str:
        if self.needs_a_choice:
            return "old code"
        return "finished" if self.is_finished else "to resume" if self.last_checkpoint else "to run"

    @cached_property
    def lineage(self) -> list["Stage"]:
        """The stages that lead to this one, then itself."""
        earlier = {stage.folder: stage for source in self.sources.values() for stage in source.lineage}
        return [*earlier.values(), self]

    @property
    def trained_by(self) -> "Stage | None":
        """The stage that last trained the weights that this one scores."""
        return self if self.verb == "fit" else self.parent and self.parent.trained_by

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
        places = {setting: str(stage.folder) for setting, stage in self.sources.items()}
        return self.settings | places | {"trainer.default_root_dir": str(self.folder)}

    def arguments(self, **changes: Any) -> list[str]:
        return [self.verb, *as_arguments(self.full_settings | changes)]


def is_incidental(setting: str) -> bool:
    return any(f"{setting}.".startswith(f"{name}.") for name in _INCIDENTAL)
