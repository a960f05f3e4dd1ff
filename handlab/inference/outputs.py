"""A prediction's folder of results."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from PIL import Image

from handlab.errors import InputError
from handlab.inference.tables import (
    FRAMES_HEADING,
    FRAMES_NAME,
    JOINTS_HEADING,
    JOINTS_NAME,
    as_text,
    frames_table,
    has_heading,
    joint_rows,
    joints_table,
)
from handlab.ownership import OutputFolder, claimed
from handlab.viz.animation import write_animation
from handlab.viz.keypoints import Picture

ANIMATION_NAME = "animation.gif"
_PROBLEMS_SHOWN = 10
_log = logging.getLogger(__name__)


class Outputs:
    """Takes each frame's results as they come, and counts the frames by status."""

    def __init__(self, folder: Path, joints: Any, frames: Any) -> None:
        self.statuses: Counter[str] = Counter()
        self._folder, self._joints, self._frames = folder, joints, frames
        self._problems: list[str] = []
        self._animated: list[str] = []

    def frame(self, name: str, status: str, details: Sequence[str] = ("", "", "")) -> None:
        self.statuses[status] += 1
        self._frames.writerow([as_text(name), status, *details])

    def unreadable(self, name: str, problem: InputError) -> None:
        self.frame(name, "unreadable")
        self._problems += [str(problem)][: _PROBLEMS_SHOWN - len(self._problems)]

    def joints(self, name: str, *columns: Any) -> None:
        """`columns` are those of `joint_rows`."""
        self._joints.writerows(joint_rows(name, *columns))

    def overlay(self, name: str, picture: Picture, animated: bool = True) -> None:
        Image.fromarray(picture).save(self.place(overlay_name(name)), quality=90)
        self._animated += [name] * animated

    def place(self, name: str) -> Path:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def finish(self) -> None:
        problems, count = self._problems, self.statuses.total()
        if self.statuses["unreadable"] == count:
            raise InputError(problems[0] if count == 1 else f"None of the frames can be used. {problems[0]}")
        for problem in problems:
            _log.warning(problem)
        if more := self.statuses["unreadable"] - len(problems):
            _log.warning("%d more frames cannot be used. %s lists them.", more, FRAMES_NAME)
        if len(self._animated) > 1:
            write_animation(self._folder / ANIMATION_NAME, self._animated, lambda n: self.place(overlay_name(n)))


@contextmanager
def writing_predictions(out: Path, planned: Iterable[str], overwrite: bool) -> Iterator[Outputs]:
    """Earlier results in `out` are replaced only once the block has ended well.

    Args:
        planned: The files that may be written beside the tables, so that a clash is found before the work is done.
    """
    with claimed(out, "predict", _unlisted_results) as folder:
        require_room(folder, [FRAMES_NAME, JOINTS_NAME, *planned], overwrite)
        with folder.writing(replace_all=True) as scratch:
            with joints_table(scratch / JOINTS_NAME) as joints, frames_table(scratch / FRAMES_NAME) as frames:
                yield (outputs := Outputs(scratch, joints, frames))
            outputs.finish()


def require_room(folder: OutputFolder, names: Iterable[str], overwrite: bool) -> None:
    folder.require_free(names)
    if any(not name.startswith(".") for name in folder.results) and not overwrite:
        raise InputError(f"{folder.path} already holds results. Choose another --out, or add --overwrite.")


def overlay_name(frame: str) -> str:
    return f"overlays/{frame.removeprefix('./')}.jpg"


def mesh_name(frame: str) -> str:
    return f"meshes/{frame.removeprefix('./')}.obj"


def _unlisted_results(out: Path) -> Iterator[str]:
    """Results of format 1 have no ledger, but their table of frames names every file."""
    for scratch in out.glob(".partial-????????"):  # a killed run's
        if (scratch / FRAMES_NAME).is_file() and (scratch / JOINTS_NAME).is_file():
            yield from (path.relative_to(out).as_posix() for path in scratch.rglob("*") if path.is_file())
    if has_heading(out / FRAMES_NAME, FRAMES_HEADING) and has_heading(out / JOINTS_NAME, JOINTS_HEADING):
        with (out / FRAMES_NAME).open(newline="", encoding="utf-8", errors="replace") as file:
            frames = [row["frame"] for row in csv.DictReader(file) if row["status"] == "ok"]
        yield from (FRAMES_NAME, JOINTS_NAME, *map(overlay_name, frames), *map(mesh_name, frames))
        if len(frames) > 1 and (out / overlay_name(frames[0])).exists():
            yield ANIMATION_NAME
