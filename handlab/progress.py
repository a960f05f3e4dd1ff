"""Progress for long work, on standard error, where that is a terminal."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import track

Item = TypeVar("Item")


def with_progress(items: Sequence[Item], description: str) -> Iterable[Item]:
    console = Console(stderr=True)
    if not console.is_terminal:
        console.print(f"{description}...", markup=False, highlight=False, soft_wrap=True)
        return items
    return track(items, escape(description), console=console, transient=True)
