"""YAML, within limits. A few hundred bytes of aliases can otherwise stand for billions of values."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from handlab.errors import InputError, naming

MAX_BYTES, MAX_VALUES, MAX_DEPTH = 1 << 20, 100_000, 32


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file, naming(path):
            check_limits(text := file.read(MAX_BYTES + 1))
            content = yaml.safe_load(text)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError) as error:  # a date that does not exist is a ValueError
        raise InputError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold `name: value` entries.")
    return content


def check_limits(text: str | bytes) -> None:
    """Raise if the YAML is too large, or too large or deep once its aliases are written out. Nothing is built."""
    if len(text) > MAX_BYTES:
        raise InputError("it is over a megabyte, which is the limit for YAML.")
    _measure(yaml.parse(text, yaml.SafeLoader))


def _measure(events: Iterable[yaml.Event]) -> None:
    anchors: dict[str | None, tuple[int, int] | None] = {}  # each one's values and depth, once it has ended
    unfinished: list[tuple[str | None, int]] = []  # each open collection's anchor, and the count at its start
    deepest, count = [0], 0  # the first has the greatest depth within each of those
    for event in events:
        values, depth = 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, count))
            deepest.append(0)
            anchors[event.anchor], values = None, 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), depth = unfinished.pop(), deepest.pop() + 1
            anchors[anchor] = count - start, depth
        elif isinstance(event, yaml.AliasEvent):
            if (size := anchors.get(event.anchor, (1, 0))) is None:
                raise InputError(f"its alias *{event.anchor} lies inside what it stands for.")
            values, depth = size
        elif isinstance(event, yaml.ScalarEvent):
            values = 1
        count, deepest[-1] = count + values, max(deepest[-1], depth)
        if count > MAX_VALUES:
            raise InputError(f"it has over {MAX_VALUES:,} values with its aliases written out, which is the limit.")
        if len(unfinished) + depth > MAX_DEPTH:
            raise InputError(f"it is nested over {MAX_DEPTH} deep, which is the limit.")
