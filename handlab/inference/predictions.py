"""Predicts on files and writes a folder of results."""

import csv
import logging
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from handlab.errors import InputError
from handlab.inference.estimator import Hand, HandEstimator, SideChoice
from handlab.progress import tracked
from handlab.sensing.cameras import Camera
from handlab.sensing.frames import read_depth
from handlab.viz.overlays import draw_overlay

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """What to run on each frame, and what to write beside the two tables."""

    estimator: HandEstimator
    camera: Camera
    hand: SideChoice = "auto"
    depth_scale: float | None = None
    meshes: bool = False
    overlays: bool = True

    def run(self, frames: dict[str, Path], out: Path) -> Counter[str]:
        """Count the frames by status. Earlier results in `out` are replaced only once every frame is done."""
        out.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
            statuses = self._write(frames, Path(scratch))
            for folder in ("overlays", "meshes"):
                shutil.rmtree(out / folder, ignore_errors=True)
            for output in Path(scratch).iterdir():
                output.replace(out / output.name)
        return statuses

    def _write(self, frames: dict[str, Path], folder: Path) -> Counter[str]:
        statuses: Counter[str] = Counter()
        problems, found = [], None
        with (
            _table(folder / "joints.csv", "frame,joint,u,v,x_mm,y_mm,z_mm,confidence") as joints_table,
            _table(folder / "frames.csv", "frame,status,hand,fit_mm,overlap") as frames_table,
        ):
            for name in tracked(list(frames), "Predicting"):
                try:
                    found = self._predict(frames[name], name, folder, previous=found)
                    status = "ok" if found else "no_hand"
                except InputError as error:
                    problems.append(str(error))
                    found, status = None, "unreadable"
                statuses[status] += 1
                details = [found.side, f"{found.fit_mm:.2f}", f"{found.overlap:.3f}"] if found else [""] * 3
                frames_table.writerow([_as_text(name), status, *details])
                joints_table.writerows(self._joint_rows(name, found) if found else [])
        if len(problems) == len(frames):
            raise InputError(problems[0] if len(frames) == 1 else f"None of the frames can be used. {problems[0]}")
        for problem in problems:
            _log.warning(problem)
        return statuses

    def _predict(self, path: Path, name: str, folder: Path, previous: Hand | None) -> Hand | None:
        depth_mm = read_depth(path, self.depth_scale, self.camera)
        found = self.estimator(depth_mm, self.camera, self.hand, depth_scale=1, previous=previous)
        if found and self.meshes:
            _write_mesh(_ready(folder / "meshes" / f"{name}.obj"), found)
        if found and self.overlays:
            mesh = (found.vertices_xyz_mm, found.faces)
            picture = draw_overlay(depth_mm, self.camera.intrinsics, found.joints_xyz_mm, mesh=mesh)
            Image.fromarray(picture).save(_ready(folder / "overlays" / f"{name}.jpg"), quality=90)
        return found

    def _joint_rows(self, name: str, found: Hand) -> Iterator[list[str]]:
        values = np.column_stack([found.joints_uv, found.joints_xyz_mm, found.confidence]).tolist()
        for joint, row in zip(self.estimator.joint_names, values, strict=True):
            yield [_as_text(name), joint, *(f"{value:.2f}" for value in row)]


@contextmanager
def _table(path: Path, header: str) -> Iterator[Any]:
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(header.split(","))
        yield table


def _as_text(name: str) -> str:
    """The same relative path, in a form that no spreadsheet takes for a formula."""
    return f"./{name}" if name.startswith(_FORMULA_STARTS) else name


def _ready(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_mesh(path: Path, hand: Hand) -> None:
    with path.open("w") as file:
        np.savetxt(file, hand.vertices_xyz_mm, "v %.2f %.2f %.2f")
        np.savetxt(file, hand.faces + 1, "f %d %d %d")
