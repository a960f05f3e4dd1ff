"""Sources of frames. A source is read once and in order, so a live camera can be one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from handlab.errors import InputError
from handlab.sensing.cameras import Camera


class Frame(NamedTuple):
    """One picture.

    Attributes:
        name: Its path below the input, with `#N` for frame N of a stack or a video.
        time_s: From its sequence's first frame, where the source knows it.
        pixels: As the source stores them, in its own unit.
        sequence: The same for frames that follow each other.
    """

    name: str
    time_s: float | None
    pixels: np.ndarray
    camera: Camera | None = None
    sequence: str = ""


class Unreadable(NamedTuple):
    """Stands in for a frame that cannot be used, so that the others can go on."""

    name: str
    error: InputError


class Source(Protocol):
    @property
    def names(self) -> Sequence[str]:
        """Those of its frames that are known before they are read."""

    def __iter__(self) -> Iterator[Frame | Unreadable]: ...
