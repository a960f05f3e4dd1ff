"""Sweep files in the format of Weights & Biases, and the trials that they describe."""

import math
import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import islice, product
from pathlib import Path
from typing import Any

from handlab.errors import InputError
from handlab.training.configs import Settings, as_arguments, read_layers, with_other_data
from handlab.yaml_files import read_yaml

MAX_TRIALS = 10_000
_STARTS_HANDLAB = ("${env}", "${interpreter}", "${program}", "python", "python3", "-m", "handlab")
_GOALS = {"minimize": "minimize", "minimise": "minimize", "maximize": "maximize", "maximise": "maximize"}
_HIGHER_IS_BETTER = re.compile("accuracy|pck|success|overlap")  # so W&B's default goal would rank the worst first


class Sweep:
    """One file. Its command is `handlab fit` with `--config` files and `--name=value` options.

    Args:
        scale: Each config's overlay in the folder of this name beside it is laid over it, as in a recipe.
    """

    def __init__(self, path: Path, scale: str = "paper") -> None:
        self.path, self.config, self.scale = path, read_yaml(path), scale
        metric, command = self.config.get("metric"), self.config.get("command")
        if not isinstance(metric, dict) or not isinstance(self.config.get("parameters"), dict) or "name" not in metric:
            raise InputError(f"{path} needs `parameters`, and a `metric` with a `name`.")
        if not isinstance(command, list) or not {"fit", "${args}"} <= set(map(str, command)):
            raise InputError(f"{path} needs a `command` list with `fit` and `${{args}}` in it.")
        start = list(map(str, command)).index("fit")
        if strays := [word for word in map(str, command[:start]) if word not in _STARTS_HANDLAB]:
            raise InputError(f"{path} must run `handlab fit` and nothing else, but its command has {strays[0]}.")
        self.options = list(map(str, command[start + 1 :]))
        if scale != "paper":
            self.options = self._scaled(self.options)
        self.metric = str(metric["name"])
        if self.metric.startswith("test/"):
            raise InputError(f"{path} ranks by {self.metric}. Choosing on test data spoils it: use a val/ score.")
        goal = str(metric.get("goal", "" if _HIGHER_IS_BETTER.search(self.metric) else "minimize")).lower()
        if goal not in _GOALS:
            raise InputError(f"{path} needs `goal: minimize` or `goal: maximize` in its metric.")
        self.goal = _GOALS[goal]

    def _scaled(self, options: list[str]) -> list[str]:
        at, words, found = options.index("${args}"), [], False
        for layer in read_layers(options[:at]):
            overlay = layer.path and layer.path.parent / self.scale / layer.path.name
            words += layer.words
            if overlay and overlay.is_file():
                words, found = [*words, f"--config={overlay}"], True
        if not found:
            raise InputError(f"No config of {self.path} has an overlay in a folder {self.scale} beside it.")
        return words + options[at:]

    def base_settings(self, overrides: Settings | None = None) -> Settings:
        words = [word for word in self.options if word != "${args}"] + as_arguments(overrides or {})
        return reduce(with_other_data, (layer.settings for layer in read_layers(words)), {})

    def trials(self, count: int | None, seed: int) -> list[Settings]:
        """Each trial's values. A longer random sweep with the same seed starts with the same trials."""
        method, count = self.config.get("method"), count or self.config.get("run_cap")
        parameters = _leaves(self.config["parameters"])
        if method == "grid":
            choices = [self._choices(name, spec) for name, spec in parameters.items()]
            _require_few(self.path, min(math.prod(map(len, choices)), count or math.inf))
            return [
                dict(zip(parameters, values, strict=True))
                for values in islice(product(*(some[:count] for some in choices)), count)
            ]
        if method != "random":
            raise InputError(f"{self.path}: --local runs grid and random sweeps, and the method {method} needs W&B.")
        if not count:
            raise InputError(f"{self.path} is a random sweep with no end. Give it a run_cap, or give --count.")
        _require_few(self.path, count)
        source = random.Random(seed)
        return [{name: self._draw(name, spec, source) for name, spec in parameters.items()} for _ in range(count)]

    def _choices(self, name: str, spec: Mapping[str, Any]) -> Sequence[Any]:
        if "value" in spec:
            return [spec["value"]]
        if isinstance(spec.get("values"), list) and spec["values"]:
            return spec["values"]
        bounds = spec.get("min"), spec.get("max")
        if all(isinstance(bound, int) for bound in bounds) and spec.get("distribution") in (
            None,
            "int_uniform",
        ):
            return range(spec["min"], spec["max"] + 1)
        raise InputError(f"{self.path}: {name} needs `value`, `values`, or whole numbers as `min` and `max`.")

    def _draw(self, name: str, spec: Mapping[str, Any], source: random.Random) -> Any:
        whole = all(isinstance(spec.get(bound), int) for bound in ("min", "max"))
        distribution = spec.get("distribution", "uniform" if "min" in spec and not whole else "categorical")
        if distribution in ("categorical", "constant", "int_uniform"):
            return source.choices(self._choices(name, spec), spec.get("probabilities"))[0]
        kind = distribution.removeprefix("q_")
        if kind not in _CONTINUOUS:
            raise InputError(f"{self.path}: --local has no distribution {distribution}, which {name} asks for.")
        try:
            # YAML reads 1e-4 as text.
            value = _CONTINUOUS[kind](source, {k: float(v) for k, v in spec.items() if k != "distribution"})
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(f"{self.path}: {name} has no usable bounds for {distribution} ({error}).") from None
        step = spec.get("q", 1)
        return (
            value
            if kind == distribution
            else round(value / float(step)) * (step if isinstance(step, int) else float(step))
        )


def _require_few(path: Path, trials: float) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"{path} has {trials:,} trials, and the limit is {MAX_TRIALS:,}. Give --count.")


_CONTINUOUS: dict[str, Callable[[random.Random, dict[str, float]], float]] = {
    "uniform": lambda source, spec: source.uniform(spec["min"], spec["max"]),
    "log_uniform": lambda source, spec: math.exp(source.uniform(spec["min"], spec["max"])),
    "log_uniform_values": lambda source, spec: math.exp(source.uniform(math.log(spec["min"]), math.log(spec["max"]))),
    "normal": lambda source, spec: source.gauss(spec.get("mu", 0), spec.get("sigma", 1)),
    "log_normal": lambda source, spec: source.lognormvariate(spec.get("mu", 0), spec.get("sigma", 1)),
}


def _leaves(parameters: Mapping[str, Any], prefix: str = "") -> dict[str, Mapping[str, Any]]:
    leaves: dict[str, Mapping[str, Any]] = {}
    for name, spec in parameters.items():
        if not isinstance(spec, Mapping):
            raise InputError(f"The sweep parameter {name} needs `value`, `values`, or `min` and `max` under it.")
        leaves |= _leaves(spec["parameters"], f"{prefix}{name}.") if "parameters" in spec else {prefix + name: spec}
    return leaves
