"""Label files in JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handlab.errors import InputError, naming


@contextmanager
def json_labels(path: Path, kind: str) -> Iterator[Any]:
    """The file's content, for a block that is `shaped_as` this kind."""
    with shaped_as(path, kind):
        yield json.loads(path.read_bytes())


@contextmanager
def shaped_as(path: Path, kind: str) -> Iterator[None]:
    """Where the block finds the file's content shaped otherwise than `kind` is, the error names the file."""
    try:
        with naming(path):
            yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing.") from None
    except KeyError as error:
        raise InputError(f"{path} is not {kind}: it has no entry {error}.") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError, OverflowError) as error:
        raise InputError(f"{path} is not {kind}: {error}.") from None


def joint_table(values: Any, joints: int, columns: int) -> NDArray[np.float64]:
    """(joints, columns) finite numbers, from a flat list or a nested one."""
    if (table := np.asarray(values, np.float64)).size != joints * columns:
        raise InputError(f"a label has {table.size} numbers, and {joints} joints need {joints * columns}.")
    if not (np.abs(table) < 1e6).all():
        raise InputError("a label has a value that is not finite, or is far beyond any photo.")
    return table.reshape(joints, columns)
