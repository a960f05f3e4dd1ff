"""What stages cost before they run: trainings, steps and disk."""

import math
from collections.abc import Sequence
from pkgutil import resolve_name

from handlab.errors import InputError
from handlab.recipes.stages import Stage
from handlab.training.configs import DATA_CLASS, Settings, as_arguments
from handlab.training.trainer import built

_LIGHTNINGS_EPOCHS = 1000
_COPIES_ON_DISK = 4  # the weights, and a checkpoint of them with Adam's two moments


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
