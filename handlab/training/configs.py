"""Configs and options as flat settings, such as `model.optimisation.lr`, without importing Lightning."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from datamodules.catalogue import dataset_named, dataset_of
from handlab.errors import InputError, naming
from handlab.plugins import search_for_code_in
from handlab.yaml_files import check_limits, read_yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel maps the folder into the package; in a checkout it lies beside it.
EXPERIMENTS = _PACKAGE / "experiments" if (_PACKAGE / "experiments").is_dir() else _PACKAGE.parent / "experiments"
Settings = dict[str, Any]
DATA_CLASS = "data.class_path"
_DATASETS_NAME = "datasets.yaml"


def shipped_or_own(path: str) -> Path:
    """`experiments/...` names a shipped file from any folder, unless the user has such a file there."""
    own = Path(path)
    if not own.exists() and own.parts[:1] == ("experiments",) and (EXPERIMENTS.parent / own).exists():
        return EXPERIMENTS.parent / own
    return own


class Layer(NamedTuple):
    """A `--config` file or one other option, with the words that gave it."""

    words: list[str]
    settings: Settings
    path: Path | None = None


def parse_value(text: str) -> Any:
    try:
        with naming(f"The value {text[:40]}"):
            check_limits(text)
        return yaml.safe_load(text)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError):  # a date that does not exist is a ValueError
        return text


def flattened(config: Mapping[str, Any], prefix: str = "") -> Settings:
    """Dotted names, with `init_args` left out as on the command line, so that each setting has one name."""
    settings: Settings = {}
    for key, value in config.items():
        name = ".".join(part for part in f"{prefix}.{key}".split(".") if part not in ("", "init_args"))
        settings |= flattened(value, name) if isinstance(value, Mapping) else {name: value}
    return settings


def read_config(path: Path) -> Settings:
    """The classes that it names may lie beside it."""
    search_for_code_in(path.parent)
    return flattened(read_yaml(path))


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. Setting a group, as in `model.network: null`, replaces all that was in it."""
    settings: Settings = {}
    for layer in layers:
        for name, value in flattened(layer).items():
            kept = {k: v for k, v in settings.items() if not (k.startswith(f"{name}.") or name.startswith(f"{k}."))}
            settings = kept | {name: value}
    return settings


def with_other_data(settings: Settings, changes: Settings) -> Settings:
    """`merged`, but of another DataModule's settings only the batch's size carries over."""
    if len({layer[DATA_CLASS] for layer in (settings, changes) if DATA_CLASS in layer}) > 1:
        settings = {k: v for k, v in settings.items() if not k.startswith("data.") or k == "data.batch_size"}
    return merged(settings, changes)


def dataset_settings(config: Path, dataset: str | None) -> Settings:
    """What a config takes on another dataset than its own, by the datasets.yaml beside it."""
    if not (dataset and (path := config.with_name(_DATASETS_NAME)).is_file()):
        return {}
    by_config = read_yaml(path).get(dataset, {})
    if not (isinstance(by_config, dict) and isinstance(settings := by_config.get(config.name, {}), dict)):
        raise InputError(f"{path} must give settings by dataset, and then by the config's file name.")
    return flattened(settings)


def read_layers(words: Sequence[str]) -> list[Layer]:
    """The options of a trainer's verb. Each config is followed by its settings for the dataset that is named last."""
    search_for_code_in(Path())
    layers = [_layer(option) for option in _options(words)]
    given = {name: value for layer in layers for name, value in layer.settings.items()}
    dataset = dataset_named(str(given["dataset"])) if given.get("dataset") else dataset_of(str(given.get(DATA_CLASS)))
    complete = []
    for layer in layers:
        complete.append(layer)
        if layer.path and dataset and (settings := dataset_settings(layer.path, dataset.name)):
            complete.append(Layer(as_arguments(settings), settings))
    return complete


def _options(words: Sequence[str]) -> list[list[str]]:
    options: list[list[str]] = []
    for word in words:
        awaits_value = options and len(options[-1]) == 1 and "=" not in options[-1][0]
        if awaits_value and not word.startswith("--"):
            options[-1].append(word)
        else:
            options.append([word])
    return options


def _layer(words: list[str]) -> Layer:
    name, _, value = "=".join(words).lstrip("-").partition("=")
    if name in ("config", "c") and (path := shipped_or_own(value)).is_file():
        return Layer([f"--config={path}"], read_config(path), path)
    if name in ("model", "data") and isinstance(parse_value(value), str):
        is_file = value.lower().endswith((".yaml", ".yml"))
        return Layer(words, flattened(read_yaml(Path(value)), name) if is_file else {f"{name}.class_path": value})
    return Layer(words, flattened({name: parse_value(value)}))


def as_arguments(settings: Settings) -> list[str]:
    """LightningCLI options. A class comes before its own settings."""
    arguments = []
    for name in sorted(settings, key=lambda name: (not name.endswith(".class_path"), name.count("."))):
        value = settings[name]
        text = value if isinstance(value, str) else yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]
        arguments.append(f"--{name.removesuffix('.class_path')}={text}")
    return arguments
