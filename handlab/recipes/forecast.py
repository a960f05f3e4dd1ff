"""What is left of a command's stages, in steps and in hours."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from lightning import Callback

from handlab.errors import InputError
from handlab.recipes.cost import Costs
from handlab.recipes.stages import Stage, is_incidental
from handlab.training.configs import DATA_CLASS, Settings, as_arguments
from handlab.training.trainer import run_trainer

_WORTH_TIMING_STEPS = 2000
_WARM_UP, _TIMED = 3, 5
_BRIEFLY = {
    "trainer.max_steps": -1,
    "trainer.max_epochs": _WARM_UP + _TIMED,
    "trainer.limit_val_batches": 0,
    "trainer.devices": 1,
    "trainer.enable_checkpointing": False,
    "trainer.enable_progress_bar": False,
    "trainer.callbacks": [f"{__name__}.Stopwatch"],
    "compile": False,
}
_SETS_THE_PACE = ("model.", DATA_CLASS, "data.batch_size", "trainer.precision")


class Stopwatch(Callback):
    """Ends a training after a few steps, and notes when each ended."""

    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.ends.append(perf_counter())
        trainer.should_stop = len(self.ends) >= _WARM_UP + _TIMED


class Forecast:
    """For stages that are in order, of which `workers` run at once."""

    def __init__(self, stages: Sequence[Stage], workers: int) -> None:
        self._left, self._count, self._workers, self._costs = list(stages), len(stages), workers, Costs()
        self._steps = {stage.folder: self._costs.steps(stage) or 0 for stage in stages if stage.verb == "fit"}
        self._kinds: dict[Path, str] = {}
        self._step_seconds: dict[str, float] = {}
        self.is_long = sum(self._steps.values()) >= _WORTH_TIMING_STEPS

    def time_steps(self, threads: int | None) -> None:
        """Of each kind of training, from the few steps of the kinds before it. A stage reports its own failure."""
        kinds = {self._kind(stage): stage for stage in self._left if stage.verb == "fit"}
        print(f"Timing a few steps of {len(kinds)} kind(s) of training.", flush=True)
        with TemporaryDirectory() as home, suppress(InputError, OSError), _as_in_a_worker(threads):
            for kind, stage in kinds.items():
                settings = {name: value for name, value in stage.settings.items() if not is_incidental(name)}
                for name, source in stage.sources.items():
                    if source.is_finished or source.verb == "fit":
                        settings[name] = str(source.folder if source.is_finished else Path(home, self._kind(source)))
                self._step_seconds[kind] = _step_seconds(settings | {"trainer.default_root_dir": f"{home}/{kind}"})

    def opening(self) -> str:
        at_once, cost = f", {self._workers} at a time" * (self._workers > 1), self._costs.summary
        return f"{self._count} stage(s) to run{at_once}: {cost(self._left, with_disk=self.is_long)}{self._hours()}."

    def after(self, ended: Stage) -> str:
        """What depends on a stage that has failed is no longer left."""
        has_failed = not ended.is_finished
        self._left = [
            stage
            for stage in self._left
            if all(other.folder != ended.folder for other in (stage.lineage if has_failed else [stage]))
        ]
        steps = sum(self._steps.get(stage.folder, 0) for stage in self._left)
        return f"Left: {len(self._left)} of {self._count} stages, {steps:,} steps{self._hours()}."

    def _hours(self) -> str:
        fits = [stage for stage in self._left if stage.verb == "fit"]
        if not fits or any(self._kind(stage) not in self._step_seconds for stage in fits):
            return ""
        seconds = {stage.folder: self._steps[stage.folder] * self._step_seconds[self._kind(stage)] for stage in fits}
        longest_chain = max(sum(seconds.get(earlier.folder, 0) for earlier in stage.lineage) for stage in fits)
        total = max(sum(seconds.values()) / self._workers, longest_chain)
        return f", about {total / 3600:.1f} hours" if total > 3600 else f", about {math.ceil(total / 60)} minute(s)"

    def _kind(self, stage: Stage) -> str:
        """The same for stages whose steps take equally long, such as a row's seeds and folds."""
        if stage.folder not in self._kinds:
            settings = {name: value for name, value in stage.settings.items() if name.startswith(_SETS_THE_PACE)}
            sources = {name: self._kind(each) for name, each in stage.sources.items() if name.startswith("model.")}
            self._kinds[stage.folder] = hashlib.sha256(repr((stage.verb, settings, sources)).encode()).hexdigest()
        return self._kinds[stage.folder]


def _step_seconds(settings: Settings) -> float:
    trainer: Any = run_trainer(["fit", *as_arguments(settings | _BRIEFLY)]).trainer
    ends = next(callback for callback in trainer.callbacks if isinstance(callback, Stopwatch)).ends
    return median(later - earlier for earlier, later in pairwise(ends[_WARM_UP - 1 :]))


@contextmanager
def _as_in_a_worker(threads: int | None) -> Iterator[None]:
    """With its threads, and with nothing on the terminal."""
    own_threads = torch.get_num_threads()
    torch.set_num_threads(threads or own_threads)
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        torch.set_num_threads(own_threads)
        torch.cuda.empty_cache()
