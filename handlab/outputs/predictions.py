"""Writers of predictions. Each takes frames with their results as they come, and counts them by status."""

import csv
import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image, ImageOps

from handlab.errors import InputError
from handlab.outputs import tables
from handlab.outputs.ownership import claimed
from handlab.sensing.depth import to_pixels
from handlab.sensing.sources import Frame, Unreadable
from handlab.sequences import subsampled
from handlab.skeletons import Skeleton
from handlab.tracking.results import Gesture, Hand, Keypoints

_ANIMATION_NAME, _UVD_NAME = "animation.gif", "joints_uvd.txt"
_MOST_ANIMATED, _FRAME_MS = 300, 70  # Pillow holds them all until it writes
_PROBLEMS_SHOWN = 10
_log = logging.getLogger(__name__)


class Writer(ABC):
    """A subclass opens its files in a scratch folder, and they move into place once every frame is done.

    Attributes:
        advice: For the user, if no frame has a result.
    """

    owner: ClassVar[str]
    success: ClassVar[str] = "ok"

    def __init__(self, planned: Iterable[str]) -> None:
        """`planned` are the files that it may write, so that a clash is found before the work is done."""
        self.statuses, self.advice, self._planned = Counter[str](), "", planned
        self._problems: list[str] = []

    @abstractmethod
    def opened(self, folder: Path) -> AbstractContextManager[None]: ...

    @abstractmethod
    def write(self, frame: Frame | Unreadable, status: str, results: list[Any]) -> None: ...

    @abstractmethod
    def unlisted(self, out: Path) -> Iterable[str]:
        """Its earlier results in a folder of format 1, which has no ledger."""

    @contextmanager
    def writing(self, out: Path, overwrite: bool) -> Iterator[None]:
        with claimed(out, self.owner, self.unlisted) as folder:
            folder.require_free(self._planned)
            if any(not name.startswith(".") for name in folder.results) and not overwrite:
                raise InputError(f"{out} already holds results. Choose another --out, or add --overwrite.")
            with folder.writing(replace_all=True) as scratch, self.opened(scratch):
                yield
                self._report_problems()

    def add(self, item: tuple[Frame, list[Any]] | Unreadable) -> None:
        frame, results = (item, []) if isinstance(item, Unreadable) else item
        if isinstance(frame, Unreadable) and len(self._problems) < _PROBLEMS_SHOWN:
            self._problems.append(str(frame.error))
        status = "unreadable" if isinstance(frame, Unreadable) else self.success if results else "no_hand"
        self.statuses[status] += 1
        self.write(frame, status, results)

    def _report_problems(self) -> None:
        problems, count = self._problems, self.statuses.total()
        if problems and self.statuses["unreadable"] == count:
            raise InputError(problems[0] if count == 1 else f"None of the files can be used. {problems[0]}")
        for problem in problems:
            _log.warning(problem)
        if more := self.statuses["unreadable"] - len(problems):
            _log.warning("%d more cannot be used.", more)


class JointWriter(Writer):
    """The tables of frames and joints, for depth and photos alike, and what else is asked for.

    Args:
        draw: Makes the overlay of a frame and its results.
        uvd: The joints to write in the benchmarks' text format.
    """

    owner = "predict"

    def __init__(
        self,
        names: Sequence[str],
        skeleton: Skeleton,
        draw: Callable[[Frame, list[Any]], np.ndarray] | None,
        meshes: bool = False,
        uvd: Skeleton | None = None,
    ) -> None:
        planned = [
            tables.FRAMES_NAME,
            tables.JOINTS_NAME,
            *[_UVD_NAME] * bool(uvd),
            *map(mesh_name, names if meshes else ()),
        ]
        super().__init__([*planned, *map(overlay_name, names), _ANIMATION_NAME] if draw else planned)
        self._skeleton, self._draw, self._meshes = skeleton, draw, meshes
        self._to_uvd, self._animated = uvd.from_skeleton(skeleton) if uvd else None, list[Path]()

    @contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        with ExitStack() as files:
            self._folder, self._joints = folder, files.enter_context(tables.joints_table(folder / tables.JOINTS_NAME))
            self._frames = files.enter_context(tables.frames_table(folder / tables.FRAMES_NAME))
            self._uvd = None if self._to_uvd is None else files.enter_context((folder / _UVD_NAME).open("w"))
            yield
        if len(self._animated) > 1:
            _write_animation(folder / _ANIMATION_NAME, subsampled(self._animated, _MOST_ANIMATED))

    def write(self, frame: Frame | Unreadable, status: str, results: list[Hand | Keypoints]) -> None:
        if self._uvd:
            np.savetxt(self._uvd, self._uvd_row(frame, results), "%.4f")
        if isinstance(frame, Unreadable) or not results:
            self._frames.writerow(tables.frame_row(frame.name, status, getattr(frame, "time_s", None)))
            return
        for found in results:
            hand = (found.side, found.fit_mm, found.overlap, found.presence) if isinstance(found, Hand) else None
            self._frames.writerow(tables.frame_row(frame.name, status, frame.time_s, found.track, hand))
            columns = found.joints_uv, found.joints_xyz_mm, found.confidence, found.track, frame.time_s
            self._joints.writerows(tables.joint_rows(frame.name, self._skeleton.joints, *columns))
        if self._meshes:
            _write_meshes(self._place(mesh_name(frame.name)), [hand for hand in results if isinstance(hand, Hand)])
        if self._draw:
            Image.fromarray(self._draw(frame, results)).save(path := self._place(overlay_name(frame.name)), quality=90)
            self._animated += [path] * (frame.sequence != frame.name)  # a photo is a sequence of its own

    def _uvd_row(self, frame: Frame | Unreadable, results: list[Any]) -> np.ndarray:
        """Rows are paired by their order, so a frame with no hand keeps its row, as NaN."""
        assert self._to_uvd is not None
        if isinstance(frame, Unreadable) or frame.camera is None or not results:
            return np.full((1, 3 * len(self._to_uvd)), np.nan)
        joints_xyz_mm = self._to_uvd @ results[0].joints_xyz_mm
        return np.column_stack([to_pixels(joints_xyz_mm, frame.camera), joints_xyz_mm[:, 2]]).reshape(1, -1)

    def _place(self, name: str) -> Path:
        (path := self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path

    def unlisted(self, out: Path) -> Iterator[str]:
        for scratch in out.glob(".partial-????????"):  # a killed run's
            if (scratch / tables.FRAMES_NAME).is_file() and (scratch / tables.JOINTS_NAME).is_file():
                yield from (path.relative_to(out).as_posix() for path in scratch.rglob("*") if path.is_file())
        if all(tables.has_heading(out / name, heading) for name, heading in tables.FORMAT_1_HEADINGS.items()):
            with (out / tables.FRAMES_NAME).open(newline="", encoding="utf-8", errors="replace") as file:
                frames = [row["frame"] for row in csv.DictReader(file) if row["status"] == "ok"]
            yield from (tables.FRAMES_NAME, tables.JOINTS_NAME, *map(overlay_name, frames), *map(mesh_name, frames))
            if len(frames) > 1 and (out / overlay_name(frames[0])).exists():
                yield _ANIMATION_NAME


class GestureWriter(Writer):
    owner, success = "predict, for gestures", "named"

    def __init__(self) -> None:
        super().__init__([tables.GESTURES_NAME])

    @contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        with tables.gestures_table(folder / tables.GESTURES_NAME) as self._table:
            yield

    def write(self, frame: Frame | Unreadable, status: str, results: list[Gesture]) -> None:
        self._table.writerows(tables.gesture_row(frame.name, *gesture) for gesture in results)

    def unlisted(self, out: Path) -> list[str]:
        return [tables.GESTURES_NAME] * tables.has_heading(out / tables.GESTURES_NAME, tables.GESTURES_HEADING)


def overlay_name(frame: str) -> str:
    return f"overlays/{frame.removeprefix('./')}.jpg"


def mesh_name(frame: str) -> str:
    return f"meshes/{frame.removeprefix('./')}.obj"


def _write_meshes(path: Path, hands: Sequence[Hand]) -> None:
    """As OBJ. Several hands are objects named for their tracks."""
    with path.open("w") as file:
        for number, hand in enumerate(hands):
            file.write(f"o track_{hand.track}\n" * (len(hands) > 1))
            np.savetxt(file, hand.vertices_xyz_mm, "v %.2f %.2f %.2f")
            np.savetxt(file, hand.faces + 1 + number * len(hand.vertices_xyz_mm), "f %d %d %d")


def _write_animation(path: Path, pictures: Sequence[Path]) -> None:
    """They share the first one's palette, or the GIF flickers."""

    def opened(picture: Path) -> Image.Image:
        with Image.open(picture) as image:
            return image.convert("RGB")

    first, *rest = pictures
    palette = opened(first).quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    fitted = (ImageOps.pad(opened(picture), palette.size) for picture in rest)  # videos may differ in shape
    later = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture in fitted)
    palette.save(path, save_all=True, append_images=later, duration=_FRAME_MS, loop=0, optimize=False)
