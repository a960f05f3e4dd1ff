"""The training, validation and test splits of a gesture dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from datamodules.base import Split
from datamodules.catalogue import is_simulated
from datamodules.gestures.files import Layout, Trial, read_trials
from handlab.errors import InputError

Validation = Sequence[int] | Literal["test"]


@dataclass(frozen=True)
class GestureSplits:
    """Every split is by subject.

    Attributes:
        validation: Training subjects to hold out, or `test` to watch the test sequences.
        test_subject: The one that is left out, or None for SHREC's own lists.
    """

    layout: Layout
    given_root: str | None
    validation: Validation = ()
    test_subject: int | None = None

    @cached_property
    def root(self) -> Path:
        return self.layout.dataset.locate(self.given_root).resolve()

    @cached_property
    def all_trials(self) -> list[Trial]:
        return read_trials(self.layout, self.root)

    def trials(self, split: Split) -> list[Trial]:
        held_out = set() if self.validation == "test" else set(self.validation)
        tested = [trial for trial in self.all_trials if trial.is_test or trial.subject == self.test_subject]
        rest = [trial for trial in self.all_trials if not trial.is_test and trial.subject != self.test_subject]
        if strays := held_out - {trial.subject for trial in rest}:
            raise InputError(f"--data.validation names {strays.pop()}, who is not a training subject in {self.root}.")
        if split == "test" or (split == "val" and self.validation == "test"):
            trials = tested
        else:
            trials = [trial for trial in rest if (trial.subject in held_out) == (split == "val")]
        if not trials and split != "val":
            raise InputError(f"{self.root} has no {split} sequence with these subjects.")
        return trials

    def describe(self, split: Split) -> dict[str, Any]:
        how = "the official split" if self.test_subject is None else "leaving one subject out"
        return {"data": self.layout.dataset.name, "simulated": is_simulated(self.root), "split": f"{split}, {how}"}
