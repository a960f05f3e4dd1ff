"""What stages cost before they run: trainings, steps, disk and hours."""

import hashlib
import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import torch
from lightning import Callback

from handlab.errors import InputError
from handlab.recipes.ranks import is_first_rank
from handlab.recipes.stages import Stage, is_incidental
from handlab.training.configs import DATA_CLASS, Settings, as_arguments
from handlab.training.trainer import built, run_trainer

_WORTH_TIMING_STEPS = 2000
_WARM_UP, _TIMED = 3, 5
_LIGHTNINGS_EPOCHS = 1000
_COPIES_ON_DISK = 4  # the weights, and a checkpoint of them with Adam's two moments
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


class Costs:
    """Counts from the settings. Where a dataset is absent, its usual size stands in, up to `most_samples`."""

    def __init__(self, most_samples: float = math.inf) -> None:
        self._most_samples = most_samples
        self._steps_an_epoch: dict[str, int | None] = {}
        self._bytes: dict[str, int | None] = {}

    def summary(self, stages: Sequence[Stage], with_disk: bool = True) -> str:
        fits = [stage for stage in stages if stage.verb == "fit"]
        parts = [
            f"{len(fits):,} training{'s' * (len(fits) != 1)}",
            _total(list(map(self.steps, fits)), "{:,.0f} steps"),
        ]
        if with_disk:
            sizes = [size and _COPIES_ON_DISK * size / 1e9 for size in map(self._network_bytes, fits)]
            parts.append(_total(sizes, "{:,.2f} GB"))
        return ", ".join(parts)

    def steps(self, stage: Stage) -> int | None:
        """Of a training, or None if its data does not say how long an epoch is."""
        trainer = {name.removeprefix("trainer."): value for name, value in stage.settings.items()}
        most, epochs = trainer.get("max_steps", -1), trainer.get("max_epochs")
        epochs = (-1 if most > 0 else _LIGHTNINGS_EPOCHS) if epochs is None else epochs
        if epochs < 0 or (batches := self._batches(stage)) is None:
            return most if most > 0 else None
        if (limit := trainer.get("limit_train_batches")) is not None:
            batches = min(batches, limit) if isinstance(limit, int) else int(batches * limit)
        steps = epochs * math.ceil(batches / trainer.get("accumulate_grad_batches", 1))
        return min(steps, most) if most > 0 else steps

    def _batches(self, stage: Stage) -> int | None:
        own = {name: value for name, value in stage.settings.items() if name.startswith("data.")}
        if (key := repr(own)) not in self._steps_an_epoch:
            self._steps_an_epoch[key] = self._count_batches(
                own | {"model.class_path": stage.settings["model.class_path"]}
            )
        return self._steps_an_epoch[key]

    def _count_batches(self, settings: Settings) -> int | None:
        try:
            data = built(["fit", *as_arguments(settings)], "data")
            samples, batch_size = data.training_size(), data.batch_size
        except (InputError, OSError, AttributeError):  # it is absent, or is not one of our DataModules
            path = str(settings[DATA_CLASS])
            kind = resolve_name(path if "." in path else f"datamodules.{path}")
            samples, batch_size = getattr(kind, "usual_training_size", None), settings.get("data.batch_size")
            samples = samples and min(samples, self._most_samples)
        return max(int(samples // batch_size), 1) if samples and batch_size else None

    def _network_bytes(self, stage: Stage) -> int | None:
        """A network keeps the size of the first stage in its line."""
        while stage.parent:
            stage = stage.parent
        wanted = ("model.class_path", "model.network", "model.weights", "model.mano", DATA_CLASS)
        settings = {name: value for name, value in stage.settings.items() if name.startswith(wanted)}
        if (key := repr(settings)) not in self._bytes:
            try:
                model = built(["fit", *as_arguments(settings)], "model")
                self._bytes[key] = sum(tensor.nbytes for tensor in model.state_dict().values()) or None
            except InputError:  # its size depends on its data, or on weights that are not there yet
                self._bytes[key] = None
        return self._bytes[key]


def _total(values: Sequence[float | None], form: str) -> str:
    known, unknown = sum(filter(None, values)), sum(value is None for value in values)
    return f"about {form.format(known)}" + (f" (without {unknown} of unknown size)" if unknown else "")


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
    """What is left of a command's stages. A long one first times a few steps of each kind of training.

    Args:
        workers: Stages that run at once.
        can_time: This process has the hardware that one stage will have.
        threads: That a stage will have, if not all.
    """

    def __init__(self, stages: Sequence[Stage], workers: int, can_time: bool, threads: int | None = None) -> None:
        self._left, self._count, self._workers, self._costs = list(stages), len(stages), workers, Costs()
        fits = [stage for stage in stages if stage.verb == "fit" and is_first_rank()]
        self._steps = {stage.folder: self._costs.steps(stage) or 0 for stage in fits}
        self._is_long, self._step_seconds = sum(self._steps.values()) >= _WORTH_TIMING_STEPS, dict[str, float]()
        if self._is_long and can_time:
            self._time(fits, threads)

    def opening(self) -> str:
        if not is_first_rank():
            return ""
        at_once = f", {self._workers} at a time" * (self._workers > 1)
        return (
            f"{self._count} stage(s) to run{at_once}: {self._costs.summary(self._left, self._is_long)}{self._hours()}."
        )

    def after(self, ended: Stage) -> str:
        """What depends on a stage that has failed is no longer left."""
        gone = (lambda stage: [stage]) if ended.is_finished else (lambda stage: stage.lineage)
        self._left = [stage for stage in self._left if all(other.folder != ended.folder for other in gone(stage))]
        steps = sum(self._steps.get(stage.folder, 0) for stage in self._left)
        return f"Left: {len(self._left)} of {self._count} stages, {steps:,} steps{self._hours()}."

    def _hours(self) -> str:
        fits = [stage for stage in self._left if stage.folder in self._steps]
        if not fits or any(_kind(stage) not in self._step_seconds for stage in fits):
            return ""
        seconds = {stage.folder: self._steps[stage.folder] * self._step_seconds[_kind(stage)] for stage in fits}
        longest_chain = max(sum(seconds.get(earlier.folder, 0) for earlier in stage.lineage) for stage in fits)
        total = max(sum(seconds.values()) / self._workers, longest_chain if self._workers > 1 else 0)
        return f", about {total / 3600:.1f} hours" if total > 3600 else f", about {math.ceil(total / 60)} minute(s)"

    def _time(self, fits: Sequence[Stage], threads: int | None) -> None:
        """Each starts from the few steps of the kinds before it. A failure is left for the stage itself to report."""
        kinds, own_threads = {_kind(stage): stage for stage in fits}, torch.get_num_threads()
        print(f"Timing a few steps of {len(kinds)} kind(s) of training.", flush=True)
        torch.set_num_threads(threads or own_threads)
        with TemporaryDirectory() as home, suppress(InputError, OSError), _quietly():
            folders = {kind: str(Path(home, str(number))) for number, kind in enumerate(kinds)}
            for kind, stage in kinds.items():
                places = {
                    name: str(s.folder) if s.is_finished else folders.get(_kind(s)) for name, s in stage.sources.items()
                }
                settings = {name: value for name, value in stage.settings.items() if not is_incidental(name)}
                settings |= {name: place for name, place in places.items() if place} | _BRIEFLY
                trainer: Any = run_trainer(
                    ["fit", *as_arguments(settings | {"trainer.default_root_dir": folders[kind]})]
                ).trainer
                ends = next(callback for callback in trainer.callbacks if isinstance(callback, Stopwatch)).ends
                self._step_seconds[kind] = median(later - earlier for earlier, later in pairwise(ends[_WARM_UP - 1 :]))
        torch.set_num_threads(own_threads)
        torch.cuda.empty_cache()


def _kind(stage: Stage) -> str:
    """The same for stages whose steps take equally long, such as a row's seeds and folds."""
    wanted = ("model.", DATA_CLASS, "data.batch_size", "trainer.precision")
    settings = {name: value for name, value in stage.settings.items() if name.startswith(wanted)}
    sources = {name: _kind(source) for name, source in stage.sources.items() if name.startswith("model.")}
    return hashlib.sha256(repr((stage.verb, settings, sources)).encode()).hexdigest()


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
