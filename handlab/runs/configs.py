"""YAML configs as flat settings, such as `model.optimisation.lr`, without importing Lightning."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from handlab.errors import InputError

Settings = dict[str, Any]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` entries.")
    return content


def parse_value(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        return text


def flattened(config: Mapping[str, Any], prefix: str = "") -> Settings:
    """Dotted names, with `init_args` left out as on the command line, so that each setting has one name."""
    settings: Settings = {}
    for key, value in config.items():
        name = ".".join(part for part in f"{prefix}.{key}".split(".") if part not in ("", "init_args"))
        settings |= flattened(value, name) if isinstance(value, Mapping) else {name: value}
    return settings


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. Setting a group, as in `model.network: null`, replaces all that was in it."""
    settings: Settings = {}
    for layer in layers:
        for name, value in flattened(layer).items():
            kept = {k: v for k, v in settings.items() if not (k.startswith(f"{name}.") or name.startswith(f"{k}."))}
            settings = kept | {name: value}
    return settings


def as_arguments(settings: Settings) -> list[str]:
    """LightningCLI options. A class comes before its own settings."""
    arguments = []
    for name in sorted(settings, key=lambda name: (not name.endswith(".class_path"), name.count("."))):
        value = settings[name]
        text = value if isinstance(value, str) else yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]
        arguments.append(f"--{name.removesuffix('.class_path')}={text}")
    return arguments
