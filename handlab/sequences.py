"""Taking a few of many."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def subsampled(items: Sequence[Item], most: int) -> Sequence[Item]:
    """Evenly spaced, from the first."""
    return items[:: max(-(-len(items) // most), 1)]
