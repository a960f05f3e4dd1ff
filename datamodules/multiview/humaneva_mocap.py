"""HumanEva-I's 15 joints, from the virtual points that Vicon's software fitted to the markers."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from datamodules.formats.binary import read_binary
from datamodules.formats.tables import read_lines
from datamodules.multiview.humaneva_files import Download, Take
from handlab.errors import InputError, reading

Track = NDArray[np.float64]
_PAIRED = "FHD BHD SHO UPA ELB FRM WRA WRB FIN ASI PSI THI KNE TIB ANK HEE TOE"
MARKERS = ("C7", "T10", "CLAV", "STRN", "RBAK", *(side + name for name in _PAIRED.split() for side in "LR"))
_PELVIS_BACK_MM, _HEAD_MM, _MARKER_RADIUS_MM = 50.0, 316.103, 7.0


class Points(NamedTuple):
    """The (T, N, 3) points of one file, with their names."""

    source: Path
    names: list[str]
    positions: Track

    def column(self, name: str) -> int:
        """Names may have a prefix, such as the subject's, and the forearm's marker has two spellings."""
        endings = (name, name.replace("FRM", "FRA"))
        if (column := next((n for n, ours in enumerate(self.names) if ours.endswith(endings)), None)) is None:
            raise InputError(f"{self.source} has no point {name}, so it is not HumanEva-I's motion capture.")
        return column

    def at(self, name: str) -> Track:
        return self.positions[:, self.column(name)]

    def along(self, segment: str, x: Any, z: Any) -> Track:
        """So far along a segment's own x and z axes. The points after its origin lie along z and x."""
        origin = self.column(f"{segment}O")
        if origin + 2 >= len(self.names):
            raise InputError(f"{self.source} lacks the points that follow {segment}O.")
        z_axis, x_axis = (self.positions[:, origin + step] - self.positions[:, origin] for step in (1, 2))
        return x * x_axis / _length(x_axis).clip(1e-9) + z * z_axis / _length(z_axis).clip(1e-9)


def read_points(path: Path) -> Points:
    """From a .c3d, or the .mat beside it. A point that was not seen is 0."""
    with reading(path):
        if path.suffix.lower() == ".c3d":
            content = read_binary(path)
            names, positions = content["labels"], content["points"][:3].T
            # ezc3d passes over frames that are cut off.
            first, last = np.fromfile(path, "<u2", count=2, offset=6).tolist()
            if len(positions) <= last - first:
                raise InputError(f"it has {len(positions)} of its {last - first + 1} frames. Download it again.")
        else:
            content = read_binary(path, variable_names=["Markers", "ParameterGroup"], simplify_cells=True)
            names = _named(_named(content["ParameterGroup"], "POINT")["Parameter"], "LABELS")["data"]
            positions = content["Markers"].reshape(-1, *content["Markers"].shape[-2:])
        names = [str(name).strip().upper() for name in names][: positions.shape[1]]
        return Points(path, names, np.nan_to_num(positions.astype(np.float64), posinf=0, neginf=0))


def _named(entries: Any, name: str) -> Mapping[str, Any]:
    return {str(entry["name"]): entry for entry in np.atleast_1d(entries)}[name]


def read_shoulder_offsets(path: Path) -> dict[str, float]:
    """By side, from lines such as `$LShoulderOffset = 40`."""
    text = "".join(line for _, line in read_lines(path))
    found = re.findall(r"\$([LR])(?:eft|ight)?ShoulderOffset\s*=\s*(\d+\.?\d*)", text, re.IGNORECASE)
    if set(offsets := {side.upper(): float(value) for side, value in found}) != {"L", "R"}:
        raise InputError(f"{path} must give $LShoulderOffset and $RShoulderOffset.")
    return offsets


def body_joints(points: Points, shoulders_mm: float, offsets_mm: Mapping[str, float]) -> Track:
    """(T, 15, 3), as the official code places them. `shoulders_mm` is the distance between their markers."""
    hips, chest = points.at("PELO"), points.at("TRXO")
    pelvis, spine = hips + points.along("PEL", -_PELVIS_BACK_MM, 0), _length(chest - hips)
    lean = np.arctan2((shoulders_mm / 2 - _MARKER_RADIUS_MM) / 2, spine)
    thorax = (chest + pelvis + spine * points.along("PEL", -np.sin(lean), np.cos(lean))) / 2
    arms = [joint for side in "LR" for joint in _arm(points, side, offsets_mm[side])]
    legs = [joint for side in "LR" for joint in _leg(points, side)]
    return np.stack([pelvis, thorax, *arms, *legs, chest + points.along("HED", 0, _HEAD_MM)], axis=1)


def _arm(points: Points, side: str, offset_mm: float) -> list[Track]:
    shoulder, humerus, radius = (points.at(f"{side}{name}O") for name in ("CL", "HU", "RA"))
    upper, lower = _length(shoulder - humerus), _length(humerus - radius)
    tilt = np.arctan2(offset_mm / 2, upper)
    elbow = shoulder + upper * points.along(f"{side}HU", -np.sin(tilt), -np.cos(tilt))
    gap = humerus - shoulder - points.along(f"{side}HU", 0, -upper)
    return [shoulder, elbow + gap / 2, elbow + gap + lower * points.along(f"{side}RA", np.sin(tilt), -np.cos(tilt))]


def _leg(points: Points, side: str) -> list[Track]:
    hip, femur, tibia = (points.at(side + name) for name in ("FEP", "FEO", "TIO"))
    knee = (femur + hip + points.along(f"{side}FE", 0, -_length(hip - femur))) / 2
    return [hip, knee, femur + points.along(f"{side}TI", 0, -_length(femur - tibia))]


def _length(vectors: Track) -> Track:
    return np.linalg.norm(vectors, axis=-1, keepdims=True)


def mocap_files(download: Download, take: Take) -> list[Path]:
    """The take's motion, its subject standing still, and the subject's measurements."""
    captures = (
        download.path(take.mocap(f"{name}.c3d"), take.mocap(f"{name}.mat")) for name in (f"{take.action}_1", "Static")
    )
    return [*captures, download.path(take.mocap(f"{take.subject}.mp"))]


def joints_at(download: Download, take: Take, frames: NDArray[np.int64]) -> tuple[Track, NDArray[np.bool_]]:
    """(N, 15, 3) joints in the world at those video frames, and (N,) whether every marker was seen around each."""
    motion, still, measurements = mocap_files(download, take)
    points, standing, timing = read_points(motion), read_points(still), download.timing(take)
    left, right = standing.at("LSHO"), standing.at("RSHO")
    if not (seen := left.any(1) & right.any(1)).any():
        raise InputError(f"{still} never shows both shoulder markers.")
    if not len(points.positions):
        raise InputError(f"{motion} has no frames.")
    joints = body_joints(points, float(_length(left - right)[seen].mean()), read_shoulder_offsets(measurements))
    is_whole = np.all([points.at(name).sum(1) != 0 for name in MARKERS], axis=0)
    times = timing.mocap_start + (frames - 1) * timing.mocap_per_frame
    before, after = (np.minimum(rounded(times), len(joints) - 1).astype(int) for rounded in (np.floor, np.ceil))
    between = joints[before] + (times - before)[:, None, None] * (joints[after] - joints[before])
    return between, is_whole[before] & is_whole[after] & (times <= len(joints) - 1)
